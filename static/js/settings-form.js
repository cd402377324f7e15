// Forms built from the settings that the server declares. The server also does the checking.

import { useGet, withQuery } from "./api.js";
import { GameSelect, Input, Notice, Select, html, plainNumber, versionOptions } from "./ui.js";

const titled = (name) => name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());

/** A control for each setting, by name. `changes` holds only what differs from `defaults`, as text. */
export function settingControls({ fields, defaults, changes, onChange, fixed = [] }) {
  function control(name, field) {
    const usual = `${defaults[name] ?? field.default}`;
    const change = (value) => {
      const { [name]: _, ...others } = changes;
      onChange(value === usual ? others : { ...others, [name]: value });
    };
    const shared = {
      key: name,
      label: titled(name),
      hint: field.description,
      value: changes[name] ?? usual,
      onChange: change,
    };
    if (fixed.includes(name))
      return html`<${Input} ...${shared} readonly hint="Fixed by the agent it starts from." />`;
    const options =
      field.enum ??
      field.anyOf?.flatMap((part) => part.enum ?? [part.const]) ??
      (field.type === "boolean" && ["true", "false"]);
    return options
      ? html`<${Select} ...${shared} options=${options} />`
      : html`<${Input} ...${shared} inputmode=${field.type === "string" || field.minimum < 0 ? "text" : "decimal"} />`;
  }
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name, control(name, field)]),
  );
}

/** The `featured` controls are in view, and the others fold away. */
export function Folded({ controls, featured, title = "Settings" }) {
  const others = Object.keys(controls).filter((name) => !featured.includes(name));
  return html`
    <div class="fields">${featured.map((name) => controls[name])}</div>
    <details><summary>${title}</summary><div class="fields">${others.map((name) => controls[name])}</div></details>`;
}

export const BLANK_RECIPE = {
  game: "tic-tac-toe",
  algorithm: "q-learning",
  preset: "",
  opponent: "",
  episodes: "",
  seed: "0",
  settings: {},
};

/** A form's text as a request: blanks are left out, and 50,000 is a number. */
export function requestOf({ settings = {}, ...rest }) {
  const tidied = (fields) =>
    Object.entries(fields).map(([name, value]) => [
      name,
      typeof value === "string" ? plainNumber(value) : value,
    ]);
  return {
    ...Object.fromEntries(tidied(rest).filter(([, value]) => value !== "")),
    settings: Object.fromEntries(tidied(settings)),
  };
}

export const useLearners = () => useGet("api/learners").data ?? [];

/** What the server will use for whatever the recipe leaves out. */
export function useDefaults({ algorithm, game, preset, start_from }) {
  const path = `api/learners/${encodeURIComponent(algorithm)}/defaults`;
  return useGet(withQuery(path, { game, preset, start_from }));
}

/**
 * `defaults` comes from `useDefaults`, and `learnerFor` picks the learner when the game changes.
 * Settings named in `hidden` are not offered. With `featured`, all other controls fold away.
 */
export function RecipeFields({
  games,
  learners,
  agents,
  recipe,
  defaults,
  onChange,
  learnerFor,
  usualEpisodes,
  hidden = [],
  featured,
  extra = {},
}) {
  const learner = learners.find((known) => known.name === recipe.algorithm);
  const usual = defaults.data;
  const set =
    (name, reset = {}) =>
    (value) =>
      onChange({ ...recipe, ...reset, [name]: value });
  const afresh = {
    preset: "",
    opponent: "",
    settings: {},
    ...("start_from" in recipe && { start_from: "" }),
  };
  const accepting = (game) =>
    learners.filter((known) => known.games.includes(game)).map((known) => known.name);
  function changeGame(game) {
    const able = accepting(game);
    const algorithm = [learnerFor?.(game), recipe.algorithm, able.at(-1)].find((name) =>
      able.includes(name),
    );
    onChange({ ...recipe, ...afresh, game, algorithm });
  }
  const episodes = recipe.seconds ? null : (usualEpisodes ?? usual?.episodes);
  const presets = Object.keys(learner?.presets ?? {});
  const main = {
    game: html`<${GameSelect} games=${games} value=${recipe.game} onChange=${changeGame} />`,
    algorithm: html`<${Select} label="Learner" options=${accepting(recipe.game)} value=${recipe.algorithm} onChange=${set("algorithm", afresh)} />`,
    summary: html`<p class="field wide muted">${learner?.summary}</p>`,
    preset:
      presets.length > 0 &&
      html`<${Select} label="Preset" options=${[["", "default"], ...presets]} value=${recipe.preset}
      hint=${recipe.preset === "article" && `The settings of ${learner.article}.`} onChange=${set("preset", { settings: {} })} />`,
    opponent:
      learner?.takes_opponent &&
      html`<${Select} label="Opponent" options=${[["", usual?.opponent ?? "itself"], ...versionOptions(agents)]}
      value=${recipe.opponent} onChange=${set("opponent")} />`,
    episodes: html`<${Input} label="Episodes" hint=${learner && `How many ${learner.unit} it learns from.`} placeholder=${episodes?.toLocaleString("en")}
      inputmode="numeric" value=${recipe.episodes} onChange=${set("episodes")} />`,
    seed: html`<${Input} label="Seed" inputmode="numeric" value=${recipe.seed} onChange=${set("seed")} />`,
    ...extra,
  };
  const offered = Object.entries(learner?.settings ?? {}).filter(
    ([name]) => !hidden.includes(name),
  );
  const settings =
    usual &&
    settingControls({
      fields: Object.fromEntries(offered),
      defaults: usual.settings,
      fixed: usual.fixed,
      changes: recipe.settings,
      onChange: set("settings"),
    });
  return html`
    <${Folded} controls=${{ ...main, ...settings }} featured=${featured ?? Object.keys(main)} title=${featured ? "Other settings" : "Settings"} />
    <${Notice} error=${defaults.error} />`;
}
