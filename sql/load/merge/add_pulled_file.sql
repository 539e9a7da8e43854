insert into pulled_files values ($source, $bytes, $modified_ns);
