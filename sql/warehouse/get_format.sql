select format_number from format_version;
