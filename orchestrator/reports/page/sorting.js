for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0], headers = [...table.tHead.rows[0].cells], groups = [];
  // The paper's row moves with the row above it.
  for (const row of body.rows) row.classList.contains("follows") ? groups.at(-1).push(row) : groups.push([row]);
  headers.forEach((header, column) => header.addEventListener("click", () => {
    const text = (group) => group[0].cells[column].textContent;
    const number = (group) => (column ? parseFloat(text(group).replaceAll(",", "")) : NaN);
    const first = groups.some((group) => !isNaN(number(group))) ? "descending" : "ascending";
    const order = header.ariaSort ? { ascending: "descending", descending: "ascending" }[header.ariaSort] : first;
    const sign = order === "ascending" ? 1 : -1;
    // Cells with no figure go last either way.
    const compare = (a, b) =>
      isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b) || text(a).localeCompare(text(b)));
    for (const other of headers) other.ariaSort = other === header ? order : null;
    body.append(...[...groups].sort(compare).flat());
  }));
}
