// The pages work without this, but for the import of a sheet. It adds shortcuts, class search and live figures.
"use strict";

const REFRESH_MILLISECONDS = 10_000;
const MOST_OPTIONS = 300;
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// A control with data-key answers to that key: alone, or with Alt while typing. Escape ends the typing.
document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), textarea, select");
  const isCommand = event.ctrlKey || event.metaKey;
  if (isTyping && event.key === "Escape") event.target.blur();
  if (isCommand && event.key === "Enter") event.target.form?.querySelector("button")?.click();
  if (event.repeat || ((isTyping || isCommand) && !event.altKey)) return;
  const control = all("[data-key]").find((candidate) => candidate.dataset.key === event.key?.toLowerCase());
  if (!control) return;
  event.preventDefault();
  control.matches("input") ? control.focus() : control.click();
});

// Search among the classes. A new one is never chosen by default, so that a slip of the finger makes none.
all(".picker").forEach((picker, place) => {
  const input = picker.querySelector("input");
  const plain = (text) => text.toLowerCase().replace(/[\s_.-]+/g, " ").trim();
  const classes = all("#classes option").map((option) => ({ name: option.value, words: plain(option.value) }));
  const list = picker.appendChild(Object.assign(document.createElement("ul"), { id: `options-${place}`, tabIndex: -1 }));
  let active = -1;

  list.setAttribute("role", "listbox");
  list.setAttribute("aria-label", "Classes");
  input.removeAttribute("list");
  input.required = false;
  for (const [name, value] of [["role", "combobox"], ["aria-controls", list.id], ["aria-autocomplete", "list"]]) {
    input.setAttribute(name, value);
  }

  function activate(index) {
    list.children[active]?.setAttribute("aria-selected", "false");
    const option = list.children[(active = index)];
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", option?.id ?? "");
    input.setCustomValidity("");
  }

  function search() {
    const typed = input.value.trim();
    const query = plain(typed);
    const rank = ({ name, words }) => [name === typed, words === query, words.startsWith(query), true].indexOf(true);
    const found = classes.filter(({ words }) => query.split(" ").every((part) => words.includes(part)));
    const names = found.sort((one, other) => rank(one) - rank(other)).slice(0, MOST_OPTIONS).map(({ name }) => name);
    const isNew = typed && !names.some((name) => name.toLowerCase() === typed.toLowerCase());
    const options = [...names, ...(isNew ? [typed] : [])].map((name, index) => {
      const option = Object.assign(document.createElement("li"), { id: `${list.id}-${index}`, textContent: name });
      if (index === names.length) Object.assign(option, { className: "new", textContent: `Add the class “${name}”` });
      option.setAttribute("role", "option");
      option.dataset.name = name;
      return option;
    });
    list.replaceChildren(...options);
    list.hidden = !typed && !picker.matches(".roomy");
    input.setAttribute("aria-expanded", String(!list.hidden));
    activate(typed && names.length ? 0 : -1);
  }

  input.addEventListener("input", search);
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    activate(Math.min(Math.max(active + step, 0), list.children.length - 1));
  });
  list.addEventListener("click", (event) => {
    activate([...list.children].indexOf(event.target));
    if (active >= 0) picker.querySelector("button").click();
  });
  picker.querySelector("button").addEventListener("click", () => {
    if (active >= 0) input.value = list.children[active].dataset.name;
    else input.setCustomValidity("Choose a class from the list, or add it there as a new one.");
  });
  search();
});

// Buttons that need no answer still need a name.
document.addEventListener("submit", (event) => {
  if (event.target.querySelector("[name=name]")?.reportValidity() === false) event.preventDefault();
});

all("[data-all]").forEach((box) =>
  box.addEventListener("change", () => all("[name=key]", box.form).forEach((one) => (one.checked = box.checked))),
);

all("[data-upload]").forEach((form) =>
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const output = form.querySelector("output");
    const address = `${form.action}&name=${encodeURIComponent(new FormData(form).get("name") ?? "")}`;
    const answer = await fetch(address, { method: "POST", body: form.querySelector("[type=file]").files[0] }).catch(() => null);
    const told = await answer?.json().catch(() => null);
    output.textContent = told?.detail ?? "The file was not taken. It may be too large, or the daemon away.";
    output.classList.toggle("bad", !answer?.ok);
    output.hidden = false;
  }),
);

// The answer to a post takes the address of its page, so that reloading posts nothing again.
all("[data-address]").forEach((notice) => history.replaceState(null, "", notice.dataset.address));

// A long search goes on in steps, until it finds something.
all("[data-follow]").forEach((link) => location.replace(link.href));

all("[data-back]").forEach((button) => {
  button.hidden = false;
  button.addEventListener("click", () => history.back());
});

document.addEventListener("pointerover", (event) => {
  const readout = document.querySelector("[data-readout]");
  if (!readout) return;
  readout.dataset.readout ||= readout.textContent;
  readout.textContent = event.target.dataset.reading ?? readout.dataset.readout;
});

// Figures stay fresh, but not under the hands of somebody who is using them.
if (document.querySelector("[data-live]")) {
  setInterval(async () => {
    const live = document.querySelector("[data-live]");
    if (document.hidden || live.querySelector(":focus-visible, details[open]") || !getSelection().isCollapsed) return;
    const answer = await fetch(location.href).catch(() => null);
    document.body.classList.toggle("stale", !answer?.ok);
    if (!answer?.ok) return;
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of ["[data-live]", ".side nav:not(:focus-within)"]) {
      document.querySelector(part)?.replaceWith(fresh.querySelector(part));
    }
  }, REFRESH_MILLISECONDS);
}
