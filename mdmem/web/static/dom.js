// Building the page. Text enters as text nodes; only `prose` takes markup, and only the server's.

const markdown = window.trustedTypes?.createPolicy("markdown", { createHTML: (html) => html });

/** Makes an element, as in `h("a.quiet", { href }, "words")`. What is null or false is left out. */
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  return fill(document.createElement(tag || "div"), classes, children);
}

export function svg(name, ...children) {
  const [tag, ...classes] = name.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

function fill(element, classes, children) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value != null && value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""),
  );
  return element;
}

export function prose(html) {
  const element = h(".prose");
  element.innerHTML = markdown ? markdown.createHTML(html) : html;
  return element;
}

export const byId = (id) => document.getElementById(id);
