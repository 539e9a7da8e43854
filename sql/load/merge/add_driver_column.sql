alter table sales_facts add column new_column double;
alter table replaced_facts add column new_column double;
