// What `exf page` adds to the page: the libraries that level 2 needs, and the files that a replay needs.

const embedded = (attribute, name) => document.querySelector(`script[${attribute}${name ? `="${name}"` : ""}]`);

export function hasLibraries() {
  return embedded("data-library") !== null;
}

export function hasEmbeddedFile(name) {
  return embedded("data-file", name) !== null;
}

// Returns the bytes of an embedded file, or null if the page was written without it.
export function embeddedFile(name) {
  const holder = embedded("data-file", name);
  if (!holder) return null;
  const text = atob(holder.textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}
