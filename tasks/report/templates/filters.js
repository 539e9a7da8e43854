// The search box and menus that narrow every list on the forecast page.
class Filters {
  constructor({ stores, levels, orders, lines }) {
    [this.search, this.category, this.supplier, this.place] = ["search", "category", "supplier", "place"].map(byId);
    this.stores = new Map(stores.map((row) => [row.store, row]));
    this.units = new Map(levels.map((level) => [level, new Set()]));
    for (const { level, unit } of [...orders, ...lines]) this.units.get(level)?.add(unit);
    for (const { store } of stores) this.units.get("store")?.add(store);
    const places = [...this.units].flatMap(([level, units]) => (level === "total" ? [] : [...units].sort(byName).map((unit) => ({ level, unit }))));
    const named = (key) => distinct([...catalogue.values()], key).filter((name) => name !== null).sort(byName);
    offer(this.category, named("category"), { everything: "All categories" });
    offer(this.supplier, named("supplier"), { everything: "All suppliers" });
    offer(this.place, places.length > 1 ? places : [], { everything: "Everywhere", label: placeName });
  }

  // What is chosen, in words.
  describe() {
    const [category, supplier, place] = [this.category, this.supplier, this.place].map(choice);
    const search = this.search.value.trim();
    return [category, supplier && `from ${supplier}`, place && placeName(place), search && `“${search}”`].filter(Boolean).join(", ");
  }

  pickStore(store) {
    choose(this.place, this.place.choices.find((place) => place?.level === "store" && place.unit === store));
    this.place.dispatchEvent(new Event("input", { bubbles: true }));
  }

  // A test of whether a row fits every filter. A row about several stores may name them in `stores`.
  test() {
    const [category, supplier, place] = [this.category, this.supplier, this.place].map(choice);
    const products = (fits) => new Set([...catalogue.values()].filter(fits).map((row) => row.product));
    const tests = wordsIn(this.search).map((word) => {
      const has = (text) => text?.toLowerCase().includes(word);
      const named = products((row) => Object.values(row).some(has));
      return (row) => named.has(row.product) || has(row.unit) || row.level?.toLowerCase() === word || has(row.label) || row.stores?.some?.(has);
    });
    if (category !== null || supplier !== null) {
      const chosen = products((row) => (category ?? row.category) === row.category && (supplier ?? row.supplier) === row.supplier);
      tests.push((row) => chosen.has(row.product) || (row.grouping === "category" && row.category === category));
    }
    if (place !== null) {
      const isThere = (store) => this.stores.get(store)?.[place.level] === place.unit;
      tests.push((row) => {
        if (row.level === "store") return isThere(row.unit);
        if (row.kind && row.level === "total") return row.stores?.some(isThere) ?? true;
        return row.level === undefined || (row.level === place.level && row.unit === place.unit);
      });
    }
    return (row) => tests.every((fits) => fits(row));
  }

  // The levels to list. A search that names a place brings in its level, whatever the list is by.
  levelsBeside(chosen) {
    const names = (level) => [...this.units.get(level)].map((unit) => unit.toLowerCase());
    const searched = (level) =>
      wordsIn(this.search).some((word) => {
        const isIn = (unit) => unit.includes(word);
        return word === level || names(level).includes(word) || (names(level).some(isIn) && !names(chosen).some(isIn));
      });
    return new Set([...this.units.keys()].filter((level) => level === chosen || (level !== "total" && searched(level))));
  }
}
