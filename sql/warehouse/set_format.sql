update format_version set version = ?;
