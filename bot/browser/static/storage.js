// What the script keeps in the browser, so that it survives Reload. Nothing is kept before consent.
// The server joins this file and the other scripts into one module, with page.js last.

const STORAGE_PREFIX = `hare ${document.body.dataset.home} `;

// Calls `action` with "localStorage" or "sessionStorage". Returns its result, or nothing if the browser forbids storage.
function withStorage(area, action) {
  try {
    return action(window[area]);
  } catch {
    return undefined;
  }
}

function removeKeys(area, shouldRemove) {
  withStorage(area, (storage) => Object.keys(storage).filter(shouldRemove).forEach((key) => storage.removeItem(key)));
}

// An object that is saved for one question of one person, and can be read under no other `who` or `token`.
// It is kept in memory too, for when storage is forbidden. With no `who`, it is kept only there.
class SavedRecord {
  constructor(area, who, token) {
    this.area = area;
    this.key = who && token && `${STORAGE_PREFIX}${who} ${token}`;
    this.inMemory = {};
    // The person's earlier questions are closed, so their records are of no more use.
    if (who) removeKeys(area, (key) => key.startsWith(`${STORAGE_PREFIX}${who} `) && key !== this.key);
  }

  read() {
    const saved = this.key && withStorage(this.area, (storage) => JSON.parse(storage.getItem(this.key)));
    return saved || this.inMemory;
  }

  update(changes) {
    this.inMemory = { ...this.read(), ...changes };
    if (this.key) withStorage(this.area, (storage) => storage.setItem(this.key, JSON.stringify(this.inMemory)));
  }
}

// Removes all that is saved for a person who withdraws or clears the computer.
function forgetPerson(who) {
  for (const area of ["localStorage", "sessionStorage"]) {
    removeKeys(area, (key) => key.startsWith(`${STORAGE_PREFIX}${who} `));
  }
}
