-- One row per store ever loaded. The facts hold the key in place of the text.
create table store_keys (
    store_key integer not null,
    store varchar not null
);
