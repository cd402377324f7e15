// A plain script, run before the first paint, so the page never flashes in the wrong theme.
(() => {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const attempt = (action) => {
    try {
      return action();
    } catch {
      return null; // storage may be turned off
    }
  };
  root.dataset.theme = attempt(() => localStorage.getItem("theme")) ?? preferred;

  addEventListener("DOMContentLoaded", () => {
    const button = document.getElementById("theme");
    if (!button) return; // an embedded board has no header
    // Followed as a link, it would add an entry to the history.
    document.querySelector(".skip").addEventListener("click", (event) => {
      event.preventDefault();
      document.getElementById("page").focus();
    });
    const show = () => button.setAttribute("aria-pressed", root.dataset.theme === "dark");
    show();
    button.addEventListener("click", () => {
      root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
      attempt(() => localStorage.setItem("theme", root.dataset.theme));
      show();
      dispatchEvent(new Event("themechange"));
    });
  });
})();
