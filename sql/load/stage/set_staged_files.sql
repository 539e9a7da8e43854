set variable staged_files = $files;
