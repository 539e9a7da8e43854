"""What the terminal says of orders."""

import polars as pl

from tasks.terminal.console import complain, say, show_table

HELD_SHOWN = 10


def show_order_lines(lines: pl.DataFrame, run_name: str | None) -> None:
    """`lines` are one method's `order_lines`. `run_name` is None for the published run."""
    sent, held = lines.filter(pl.col("held").is_null()), lines.drop_nulls("held")
    worth = f", worth {sent['value'].sum():,.0f}" if sent.height and not sent["value"].has_nulls() else ""
    count = f"{sent.height:,} line{'s' * (sent.height != 1)}"
    say(f"{'Its' if run_name else 'The'} order file has {count} for {sent['units'].sum():,.0f} units{worth}.")
    if held.height:
        show_held(held, run_name, HELD_SHOWN)
        complain(f"Warning: {held_summary(held.height)}")


def held_summary(lines: int) -> str:
    return f"{lines:,} {'order is' if lines == 1 else 'orders are'} held out of the order file."


def show_held(held: pl.DataFrame, run_name: str | None, most: int | None = None) -> None:
    largest = held.sort("value", "units", descending=True, nulls_last=True).head(most or held.height)
    named = ["name"] if largest["name"].count() else []
    table = largest.select(pl.coalesce("store", "depot"), "product", *named, "units", reason="held")
    run = f" --run {run_name}" if run_name else ""
    more = f" (the largest of {held.height:,}; `casp held{run}` lists them all)" * (largest.height < held.height)
    show_table(table, f"Held orders{more}")
    say(f"If one is right, send it by `casp release{run} --store STORE --product PRODUCT`, or all by `--all`.")


def show_savings(savings: pl.DataFrame, title: str) -> None:
    """`savings` is the summary of an inventory backtest."""
    from casp.ordering.savings import headline

    figures = ["cost", "lost_sales", "fill_rate", "mean_stock", *(["waste"] if savings["waste"].sum() else [])]
    named = (pl.col(name).alias(name.replace("_", " ")) for name in figures)
    if savings.height:
        show_table(savings.select("policy", "aim", pl.col("setting").round(3).cast(pl.String), *named), title)
    say("\n".join([*headline(savings), ""]))
