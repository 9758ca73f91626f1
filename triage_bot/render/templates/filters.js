// Keeps a page and its address in step: `#i128.ll`, `#cause-3`, `#group=suspicious&search=srem`.
//
// A `.test` has its filters' values, separated by spaces, in data attributes of the same names.
// A `.holder` holds tests and counts those that show. A `.whole-run` speaks of tests that a filter
// may hide, so it shows only with no filter. An `.also` stands for a test that is in another holder.
"use strict";
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const form = document.querySelector("form.filters");
  const controls = all("[name]", form);
  const tests = all(".test");

  function decoded(text) {
    try {
      return decodeURIComponent(text);
    } catch {
      return text; // a stray `%`
    }
  }

  let named = []; // the tests that the address fits, where it fits several

  // A test's own address, or any end of its path or name.
  function testsNamed(name) {
    const ends = (whole) => `/${whole.replace("::", "/")}`.endsWith(`/${name}`);
    const exact = tests.filter((test) => decoded(test.id) === name || test.dataset.path === name);
    return exact.length ? exact : tests.filter((test) => ends(test.dataset.path) || ends(decoded(test.id)));
  }

  function passes(test, { name, value }) {
    if (!value) return true;
    if (name !== "search") return test.dataset[name].split(" ").includes(value);
    const text = `${test.dataset.path} ${test.dataset.search}`.toLowerCase();
    return value.toLowerCase().split(/\s+/).every((word) => text.includes(word));
  }

  const counted = (number) => `${number.toLocaleString("en")} test${number === 1 ? "" : "s"}`;

  function filter() {
    for (const test of tests)
      test.hidden = named.length ? !named.includes(test) : !controls.every((control) => passes(test, control));
    for (const also of all(".also"))
      also.hidden = document.getElementById(also.dataset.test).hidden || !passes(also, form.elements.group);
    const shown = tests.filter((test) => !test.hidden);
    const narrowed = shown.length < tests.length;
    for (const holder of all(".holder")) {
      const count = all(":is(.test, .also):not([hidden])", holder).length;
      holder.hidden = !count;
      holder.querySelector(".count").textContent = counted(count);
    }
    for (const part of all(".whole-run")) part.hidden = narrowed;
    // A cause's example may come from any of its tests.
    const cut = new Set(tests.filter((test) => test.hidden).map((test) => test.dataset.cause));
    for (const example of all(".example")) example.hidden = cut.has(example.dataset.cause);
    const status = form.querySelector(".narrowed");
    status.hidden = !narrowed;
    status.firstChild.textContent = `${shown.length.toLocaleString("en")} of ${counted(tests.length)}.`;
    if (shown.length === 1) shown[0].open = true;
  }

  function writeAddress(test) {
    const chosen = controls.filter((control) => control.value);
    const parts = chosen.map(({ name, value }) => `${name}=${encodeURIComponent(value)}`);
    history.replaceState(null, "", `#${[...(test ? [test.id] : []), ...parts].join("&") || "all"}`);
    history.scrollRestoration = test ? "manual" : "auto";
  }

  function readAddress() {
    const wanted = new Map();
    let found = [];
    for (const part of location.hash.slice(1).split("&").filter(Boolean)) {
      const [, name, value] = part.match(/^([a-z]+)=(.*)$/) ?? part.match(/^(cause)-(\d+)$/) ?? [];
      if (name) wanted.set(name, decoded(value));
      else if (part !== "all" && !(found = testsNamed(decoded(part))).length) wanted.set("search", decoded(part));
    }
    const test = found.length === 1 ? found[0] : null;
    named = test ? [] : found;
    for (const control of controls) {
      const value = wanted.get(control.name) ?? "";
      // A group that this run lacks has no tests; showing all of them would mislead.
      if (control.options && ![...control.options].some((option) => option.value === value))
        control.add(new Option(value, value));
      control.value = value;
    }
    if (test && !controls.every((control) => passes(test, control)))
      for (const control of controls) control.value = "";
    filter();
    all(".chosen").forEach((other) => other.classList.remove("chosen"));
    for (const each of found) {
      each.open = true;
      each.classList.add("chosen");
    }
    const target = test ?? (wanted.size || found.length ? form : null);
    // A reload would go back to the old position, at which other folds were open.
    history.scrollRestoration = target ? "manual" : "auto";
    target?.scrollIntoView();
  }

  function addCopyButton(parent, label, text) {
    const button = Object.assign(document.createElement("button"), { className: "copy", ariaLabel: label });
    button.addEventListener("click", () => {
      // navigator.clipboard is missing on a page that is served over plain HTTP.
      const write = (event) => {
        event.clipboardData.setData("text/plain", text());
        event.preventDefault();
      };
      document.addEventListener("copy", write);
      button.ariaLabel = document.execCommand("copy") ? "Copied" : "Cannot copy";
      document.removeEventListener("copy", write);
      setTimeout(() => (button.ariaLabel = label), 1500);
    });
    parent.prepend(button);
  }

  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    named = [];
    filter();
    writeAddress();
  });
  for (const test of tests)
    test.firstElementChild.addEventListener("click", () => writeAddress(test.open ? null : test));
  window.addEventListener("hashchange", readAddress);
  // On load the browser scrolls to the address by itself, after this script has run.
  window.addEventListener("load", readAddress);
  readAddress();

  // Only the browser knows where the page lies, and so where its patch is.
  const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  for (const command of all("[data-apply]")) {
    const { href, pathname, protocol } = document.querySelector("a.default-patch");
    const apply = command.dataset.apply;
    if (protocol === "file:") command.textContent = `${apply} < ${shellQuoted(decoded(pathname))}`;
    else if (protocol.startsWith("http")) command.textContent = `curl -fsSL ${shellQuoted(href)} | ${apply}`;
  }

  const linkTo = (address) => () => new URL(address, location.href).href;
  for (const command of all(".command")) addCopyButton(command, "Copy", () => command.textContent);
  for (const test of tests) addCopyButton(test.lastElementChild, "Copy link", linkTo(`#${test.id}`));
  for (const cause of all("h3 > a")) addCopyButton(cause.parentElement, "Copy link", linkTo(cause.hash));
})();
