select version from format_version;
