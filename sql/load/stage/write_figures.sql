copy figures to $path (format parquet, compression uncompressed);
