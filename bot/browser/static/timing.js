// Measures how long a question is in view. All of a browser's tabs add to one total, so a sentence that is read in one
// tab and answered in another gets its whole time. A moment in which two windows show it counts once.

class ViewTimer {
  constructor(who, token) {
    // The record holds the total, `ms`, and the time of day up to which some tab has counted, `countedUntil`.
    this.record = new SavedRecord("localStorage", who, token);
    // When this tab last found the question in view, or null while it is out of view.
    this.inViewSince = null;
  }

  get seconds() {
    return (this.record.read().ms ?? 0) / 1000;
  }

  // Brings the total up to date. `isInView` says whether the time from now on counts.
  update(isInView) {
    const now = performance.now();
    if (this.inViewSince !== null) {
      const { ms = 0, countedUntil = 0 } = this.record.read();
      // Date.now() is the only clock that tabs share. It can be set while we count, so it only limits what is added.
      const uncounted = Math.min(now - this.inViewSince, Math.abs(Date.now() - countedUntil));
      this.record.update({ ms: ms + uncounted, countedUntil: Date.now() });
    }
    this.inViewSince = isInView ? now : null;
  }
}
