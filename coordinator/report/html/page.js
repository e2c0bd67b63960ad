// The page is whole without this. It adds the search for a node, buttons that copy, and opens all for printing.
"use strict";

function offerSearch(form) {
  const input = form.querySelector("input");
  const rows = [...document.querySelectorAll("tr[data-nodes]")].map((row) => ({
    row,
    names: row.dataset.nodes.toLowerCase().split(" "),
  }));
  input.addEventListener("input", () => {
    const wanted = input.value.trim().toLowerCase();
    // n1 is a part of n10 too, so a whole name shows that node alone.
    const isWhole = rows.some(({ names }) => names.includes(wanted));
    let found = 0;
    for (const { row, names } of rows) {
      const matches = names.filter((name) => (isWhole ? name === wanted : name.includes(wanted))).length;
      row.hidden = matches === 0;
      found += matches;
    }
    const count = found === 1 ? "1 node matches" : `${found.toLocaleString("en")} nodes match`;
    form.querySelector("output").textContent = wanted ? count : "";
  });
  form.hidden = false;
}

function offerCopy(box) {
  const code = box.querySelector("code");
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a page that came over plain HTTP has no clipboard
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  box.append(button);
}

document.querySelectorAll(".search").forEach(offerSearch);
document.querySelectorAll(".to-copy").forEach(offerCopy);

addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
