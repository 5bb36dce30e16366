// Sorts a sortable table by its headings, and says when a table or a formula goes on past the page's edge.
document.addEventListener("DOMContentLoaded", () => {
  for (const heading of document.querySelectorAll("table.sortable th")) {
    const button = Object.assign(document.createElement("button"), { textContent: heading.textContent });
    heading.replaceChildren(button);
    button.onclick = () => {
      const table = heading.closest("table");
      const numbers = heading.style.textAlign === "right";
      const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numbers;
      const text = (row) => row.cells[heading.cellIndex].textContent;
      const number = (row) => parseFloat(text(row).replaceAll(",", "").replace("−", "-"));
      const order = (a, b) => (numbers ? number(a) - number(b) : text(a).localeCompare(text(b))) * (descending ? -1 : 1);
      const blank = (row) => numbers && isNaN(number(row));
      table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => blank(a) - blank(b) || order(a, b) || 0));
      for (const other of table.querySelectorAll("th")) other.ariaSort = null;
      heading.ariaSort = descending ? "descending" : "ascending";
    };
  }

  // A long name in a narrow cell breaks between its parts, and not within a word.
  for (const name of document.querySelectorAll("td code.literal span.pre")) {
    const parts = name.textContent.split(/(?<=\w{3}[_./(])(?=[a-z])/i);
    name.replaceChildren(...parts.flatMap((part) => [document.createElement("wbr"), part]).slice(1));
  }

  // The theme wraps its tables once the page is ready, and this must come after that.
  addEventListener("load", () => {
    for (const box of document.querySelectorAll(".text_html:has(table), .pst-scrollable-table-container, .formula")) {
      const sign = Object.assign(document.createElement("p"), { className: "goes-on", textContent: "Scroll sideways for the rest →" });
      box.before(sign);
      new ResizeObserver(() => (sign.hidden = box.scrollWidth <= box.clientWidth + 1)).observe(box);
    }
  });
});
