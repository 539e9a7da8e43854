const SHOWN_WHOLE = 35;

// A table that sorts by a click on a heading and shows its rows a page at a time.
class Table {
  constructor(id, { pageSize = 10, onPick } = {}) {
    Object.assign(this, { root: byId(id), pageSize, onPick, order: null });
    this.headings = [...this.root.querySelectorAll("th")];
    for (const heading of this.headings) {
      heading.replaceChildren(element("button", { type: "button", onclick: () => this.sortBy(heading) }, heading.textContent));
    }
  }

  show(rows) {
    this.rows = rows;
    this.limit = rows.length <= SHOWN_WHOLE ? rows.length : this.pageSize;
    this.draw();
  }

  sortBy(heading) {
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.className !== "text";
    for (const other of this.headings) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    const { key } = heading.dataset;
    const compare = (a, b) => (typeof a === "string" ? byName(a, b) : a - b) * (descending ? -1 : 1);
    this.order = ({ [key]: a }, { [key]: b }) => (a === null || b === null ? (a === null) - (b === null) : compare(a, b));
    this.draw();
  }

  draw() {
    const rows = (this.order ? this.rows.toSorted(this.order) : this.rows).slice(0, this.limit);
    this.root.querySelector("tbody").replaceChildren(...rows.map((row) => this.line(row)));
    const footer = this.root.querySelector(".more");
    const hidden = this.rows.length - rows.length;
    footer.textContent = hidden ? `The first ${rows.length} of ${counted(this.rows.length, "row")}. ` : rows.length ? "" : "There are no such rows.";
    if (!hidden) return;
    const more = Math.min(hidden, 500);
    const onclick = () => {
      this.limit += more;
      this.draw();
    };
    footer.append(element("button", { type: "button", onclick }, more === hidden ? "Show all" : `Show ${more} more`));
  }

  line(row) {
    const cells = this.headings.map(({ className: kind, dataset: { key } }) =>
      element("td", { className: `${kind} is-${key}` }, spell(row[key], kind)),
    );
    const line = element("tr", { className: row.status ?? "" }, ...cells);
    if (this.onPick) {
      line.classList.add("pickable");
      line.tabIndex = 0;
      line.onclick = () => this.onPick(row);
      line.onkeydown = ({ key }) => key === "Enter" && this.onPick(row);
    }
    return line;
  }
}
