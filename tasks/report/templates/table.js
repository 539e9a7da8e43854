const MORE_ROWS = 100;
// A browser takes minutes to lay out more than this on paper.
const PRINTED_ROWS = 5000;

// A table that sorts by a click on a heading and shows its rows a page at a time.
class Table {
  constructor(id, { pageSize = 15, printed = PRINTED_ROWS, onPick } = {}) {
    Object.assign(this, { root: byId(id), pageSize, onPick, order: null, rows: [] });
    this.body = this.root.querySelector("tbody");
    this.columns = [...this.root.querySelectorAll("th")].map((heading) => {
      const column = { heading, ...heading.dataset, kind: heading.classList[0] };
      heading.replaceChildren(element("button", { type: "button", onclick: () => this.sortBy(column) }, heading.textContent));
      return column;
    });
    addEventListener("beforeprint", () => this.root.closest(".screen-only") || this.draw(Math.max(printed, this.limit)));
    addEventListener("afterprint", () => this.draw());
  }

  show(rows) {
    this.rows = rows;
    // A button for the last row or two would take as much room as they do.
    this.limit = rows.length <= this.pageSize + 2 ? rows.length : this.pageSize;
    this.draw();
  }

  sortBy({ heading, sort, kind }) {
    const isText = ["text", "product", "place"].includes(kind);
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : !isText;
    for (const other of this.columns) other.heading.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    const shown = kind === "product" ? productName : String;
    const compare = (a, b) => (typeof a === "string" ? byName(shown(a), shown(b)) : a - b) * (descending ? -1 : 1);
    this.order = ({ [sort]: a }, { [sort]: b }) => (a === null || b === null ? (a === null) - (b === null) : compare(a, b));
    this.draw();
  }

  draw(limit = this.limit) {
    const rows = (this.order ? this.rows.toSorted(this.order) : this.rows).slice(0, limit);
    this.body.replaceChildren(...rows.map((row) => this.line(row)));
    const footer = this.root.querySelector(".more");
    const hidden = this.rows.length - rows.length;
    footer.textContent = hidden ? `The first ${number(rows.length)} of ${counted(this.rows.length, "row")}. ` : rows.length ? "" : "There are no such rows.";
    if (!hidden) return;
    const more = Math.min(hidden, Math.max(MORE_ROWS, rows.length));
    const onclick = () => {
      this.limit += more;
      this.draw();
      // The button is gone, so the keyboard goes on from the first new row.
      Object.assign(this.body.rows[rows.length], { tabIndex: -1 }).focus({ preventScroll: true });
    };
    footer.append(element("button", { type: "button", onclick }, more === hidden ? "Show all" : `Show ${number(more)} more`));
  }

  line(row) {
    const cells = this.columns.map(({ heading, key, kind }) => {
      const name = kind === "product" && catalogue.get(row[key])?.name;
      const content = name ? [name, " ", element("small", {}, row[key])] : [kind === "place" ? placeName({ level: row.level, unit: row[key] }) : spell(row[key], kind)];
      return element("td", { className: `${heading.className} is-${key}` }, ...content);
    });
    const line = element("tr", { className: row.status ?? "" }, ...cells);
    if (this.onPick) {
      // A real button gives the row to the keyboard, and its click rises to the row.
      const button = element("button", { type: "button" }, ...cells[0].childNodes);
      cells[0].append(button);
      line.classList.add("pickable");
      line.onclick = () => {
        if (!getSelection().isCollapsed && line.contains(getSelection().anchorNode)) return;
        button.focus({ preventScroll: true });
        this.onPick(row);
      };
    }
    return line;
  }
}
