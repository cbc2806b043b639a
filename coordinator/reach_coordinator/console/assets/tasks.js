// Each page is in a frame of its own, where no script runs.
function offerToPrint(pages) {
  const close = element("button", { className: "end", onclick: () => dialog.close() }, "Close");
  const sheets = pages.flatMap(({ name, html, css }) => {
    const frame = element("iframe", { title: name, sandbox: "allow-same-origin allow-modals", srcdoc: html });
    frame.onload = () => {
      const style = new frame.contentWindow.CSSStyleSheet();
      style.replaceSync(css);
      frame.contentDocument.adoptedStyleSheets = [style];
    };
    const print = element("button", { className: "primary", onclick: () => frame.contentWindow.print() }, "Print");
    return [element("div", { className: "row" }, print, element("h2", {}, name)), frame];
  });
  sheets[0].append(close);
  const dialog = element("dialog", { className: "papers card stack", ariaLabel: "Pages to print" }, ...sheets);
  dialog.onclose = () => dialog.remove();
  document.body.appendChild(dialog).showModal();
}

// A file goes as two fields: its name, and its content in the base64 that a form need not escape.
async function bodyOf(form, button) {
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) {
    if (!(value instanceof File)) body.append(name, value);
    else if (value.name) {
      const reader = new FileReader();
      await new Promise((onload, onerror) => Object.assign(reader, { onload, onerror }).readAsDataURL(value));
      body.append(`${name}-name`, value.name);
      body.append(name, reader.result.split(",").pop().replaceAll("+", "-").replaceAll("/", "_"));
    }
  }
  return body;
}

// A server cuts off a body that is too large, which would look like no answer at all.
document.addEventListener("change", ({ target }) => {
  const most = target.dataset.mostMb;
  if (!most) return;
  const fits = !(target.files[0]?.size > most * 1e6);
  target.setCustomValidity(fits ? "" : `This file is over ${most} MB. Split it into smaller ones.`);
});

// A list in a form. The names in its template have "#" where a row's number goes.
document.addEventListener("click", ({ target, detail }) => {
  const list = target.closest(".rows");
  if (!list || detail > 1) return; // or a double click would remove the next row too
  if (target.matches("[data-remove-row]")) {
    target.closest(".cells").remove();
    list.querySelector("[data-add-row]").focus({ preventScroll: true });
  } else if (target.matches("[data-add-row]")) {
    const blank = list.querySelector("template");
    const [row, number] = [blank.content.firstElementChild.cloneNode(true), ++blank.dataset.last];
    for (const box of row.querySelectorAll("[name]")) box.name = box.name.replace("#", number);
    blank.before(row);
    row.querySelector("[name]").focus();
  }
});
