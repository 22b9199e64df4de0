export const $ = (id) => document.getElementById(id);

// Text only ever goes in as text.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `field` is the id of the input that is at fault.
export class PageError extends Error {
  constructor(message, { field, passes } = {}) {
    super(message);
    Object.assign(this, { field, passes }); // one that passes by itself is worth another try
  }
}
