// Finds the ids that selectors select (§16.1), without trying each selector on each id.

export class IdIndex {
  #ids;
  #sorted;

  constructor(ids) {
    this.#ids = new Set(ids);
    this.#sorted = Array.from(this.#ids).sort();
  }

  // Yields each id that equals the selector, or starts with it followed by `::` or `[`.
  *#selectedBy(selector) {
    if (this.#ids.has(selector)) yield selector;
    for (const prefix of [`${selector}::`, `${selector}[`]) {
      for (let at = this.#firstFrom(prefix); this.#sorted[at]?.startsWith(prefix); at++) yield this.#sorted[at];
    }
  }

  // Gives the position of the first id that does not sort before the text.
  #firstFrom(text) {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#sorted[middle] < text) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  hasSelected(selector) {
    return !this.#selectedBy(selector).next().done;
  }

  // Gives the set of ids that any of the selectors selects.
  select(selectors) {
    const selected = new Set();
    for (const selector of new Set(selectors)) {
      for (const id of this.#selectedBy(selector)) selected.add(id);
    }
    return selected;
  }
}
