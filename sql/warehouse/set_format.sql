update format_version set format_number = $number;
