/** Hand out the patch from its stored bytes: the page shows neither CRs nor control characters. */
function offerPatch(encoded, runId) {
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const text = new TextDecoder().decode(bytes);

  byId("copy").addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      byId("copied").value = "Copied";
    } catch {
      byId("copied").value = "This browser will not copy. Use Save.";
    }
  });
  byId("save").addEventListener("click", () => {
    const href = URL.createObjectURL(new Blob([bytes], { type: "text/x-diff" }));
    withAttributes(make("a"), { href, download: `${runId}.patch` }).click();
  });

  // Selecting all of its lines and copying them gives the same bytes.
  const diff = document.querySelector(".patch .diff");
  diff.addEventListener("copy", (event) => {
    const selection = getSelection();
    if (String(selection).replace(/\s/g, "") !== diff.textContent.replace(/\s/g, "")) return;
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  });
}

/** Fold the doubts' evidence, and then a long cause, until the patch begins on the first screen. */
function bringPatchIntoView() {
  const firstChange = document.querySelector(".patch .hunk") ?? document.querySelector(".patch .diff");
  const isBelow = () => firstChange.getBoundingClientRect().top + scrollY > innerHeight - 60;
  for (const doubt of [...document.querySelectorAll(".doubt")].reverse()) {
    if (isBelow()) doubt.open = false;
  }
  const cause = document.querySelector(".cause .prose");
  if (!cause || !isBelow()) return;
  cause.classList.add("clamped");
  if (cause.scrollHeight <= cause.clientHeight) return cause.classList.remove("clamped");
  const more = withAttributes(make("button.link", "Show all of it"), { type: "button" });
  more.addEventListener("click", () => {
    cause.classList.remove("clamped");
    more.remove();
  });
  cause.after(more);
}
