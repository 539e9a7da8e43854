insert into pulled_files values ($1, $2, $3);
