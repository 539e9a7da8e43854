"""Random loads and undos, against a model made of dictionaries."""

import random
from collections import Counter
from copy import deepcopy
from itertools import product

import pytest

from tasks.loading.undo import undo_load
from tests.load.helpers import day, load, query, stored, week, write


def replay(files):
    """The figures in force are those of the latest standing file to name each key."""
    return {key: units for figures in files.values() for key, units in figures.items()}


@pytest.mark.parametrize(("grain", "seed"), [("weekly", 0), ("daily", 1)])
def test_any_history_of_loads_and_undos_equals_replaying_the_loads_that_stand(shop, grain, seed):
    chance = random.Random(f"{grain} {seed}")
    keys = list(product(map(week if grain == "weekly" else day, range(3)), ["7", "007"], ["cola", "tea"]))
    standing = {}
    for step in range(12):
        if step % 3 == 2 and standing:
            undone = chance.choice(list(standing))
            undo_load(shop, undone)
            del standing[undone]
        else:
            pick = chance.sample if grain == "weekly" else chance.choices
            rows = [(*key, chance.choice([-1, 2])) for key in pick(keys, k=8)]
            figures = Counter()
            for *key, units in rows:
                figures[tuple(key)] += units
            loaded = load(
                shop, write(shop, f"{step}.csv", rows), grain=grain, overlap="replace", look_alikes="different"
            )[0]
            before = replay(standing)
            changed = sum(before.get(key) != units for key, units in figures.items())
            assert loaded.new_rows + loaded.corrected_rows == changed
            if loaded.load_id:
                standing[loaded.load_id] = figures
        found = query(shop, "select date, store, product, units from sales_history where replaced_by is null")
        assert sorted(found) == sorted((*key, units) for key, units in replay(standing).items())


@pytest.mark.parametrize("seed", range(2))
def test_till_rows_dealt_to_overlapping_files_by_day_add_up_to_their_weeks(shop, seed):
    chance = random.Random(seed)
    tills = [
        (number, store, chance.choice(["cola", "tea"]), chance.randint(-9, 99))
        for number, store, _ in product(range(28), "ab", range(4))
    ]
    files = [set(chance.sample(range(28), 12)) for _ in range(3)]
    files.append(set(range(28)).difference(*files) | {0})
    paths = [
        write(shop, f"{at}.csv", [(day(number), *rest) for number, *rest in tills if number in days])
        for at, days in enumerate(files)
    ]
    load(shop, *paths)
    weekly = Counter()
    for number, store, item, units in tills:
        weekly[week(number // 7), store, item] += units
    assert stored(shop) == sorted((*key, units) for key, units in weekly.items())


def follow_two_channels(shop, chance, with_times, steps):
    """Each channel keeps a ledger that grows and is corrected, and exports all of it or its latest weeks."""
    ledgers, before, weeks = {"shop": {}, "web": {}}, [], {"shop": 0, "web": 0}

    def sell(channel):
        for store, item in product("abc", ["cola", "tea", "milk"]):
            for _ in range(3 if with_times else chance.random() < 0.8):
                time = f" 10:{chance.randrange(60):02}" * with_times
                when = (day if with_times else week)(weeks[channel])
                ledgers[channel][f"{when}{time}", store, item] = chance.randint(1, 30)
        weeks[channel] += 1

    def export(channel, name):
        first = str((day if with_times else week)(weeks[channel] - chance.choice([3, 99])))
        rows = [(*key, units) for key, units in ledgers[channel].items() if key[0] >= first]
        return write(shop, name, rows)

    for channel in [*ledgers] * 3:
        sell(channel)
    load(shop, *(export(channel, f"{channel}.csv") for channel in ledgers), overlap=None if with_times else "add")
    for step in range(steps):
        channel = chance.choice(list(ledgers))
        if before and chance.random() < 0.25:
            undo_load(shop)
            ledgers, weeks = before.pop()
        else:
            before.append(deepcopy((ledgers, weeks)))
            ledgers[channel][chance.choice(list(ledgers[channel])[-4:])] += 100
            sell(channel)
            load(shop, export(channel, chance.choice([f"{channel}.csv", f"{channel}-{step}.csv"])))
        expected = Counter()
        for (when, *ids), units in [*ledgers["shop"].items(), *ledgers["web"].items()]:
            expected[when[:10], *ids] += units
        found = query(
            shop,
            "select date::text, store, product, sum(units) from sales_history where replaced_by is null group by all",
        )
        assert {tuple(key): units for *key, units in found} == expected


@pytest.mark.parametrize("with_times", [False, True])
def test_two_channels_add_up_through_rolling_exports_corrections_and_undos(shop, with_times):
    follow_two_channels(shop, random.Random(0), with_times, steps=7)
