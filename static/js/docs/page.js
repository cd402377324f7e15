// The API reference, drawn from the OpenAPI document, with a form to try each route.

import { request, useAction, useGet, withQuery } from "../api.js";
import { Input, Notice, Table, html, mount, recall, submitted, useState } from "../ui.js";

const Prose = ({ text = "" }) =>
  text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));
const nameOf = (reference) => reference.split("/").pop();

function typeOf(schema) {
  if (schema.$ref) return nameOf(schema.$ref);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" or ");
  if (schema.enum) return schema.enum.join(" | ");
  return schema.type === "array"
    ? `list of ${typeOf(schema.items ?? {})}`
    : (schema.type ?? "anything");
}

function exampleBody(operation, schemas) {
  const schema = operation.requestBody?.content["application/json"]?.schema;
  if (!schema) return null;
  const model = schemas[nameOf(schema.$ref ?? schema.anyOf[0].$ref)];
  const required = (model.required ?? []).map((name) => [
    name,
    model.properties[name].examples?.[0] ?? "",
  ]);
  return JSON.stringify(model.examples?.[0] ?? Object.fromEntries(required), null, 2);
}

function Route({ path, method, operation, schemas }) {
  const parameters = operation.parameters ?? [];
  const [given, setGiven] = useState(
    Object.fromEntries(parameters.map((p) => [p.name, p.schema.examples?.[0] ?? ""])),
  );
  const [body, setBody] = useState(exampleBody(operation, schemas));
  const query = Object.fromEntries(
    parameters.filter((p) => p.in === "query").map((p) => [p.name, given[p.name]]),
  );
  const url = withQuery(
    path.slice(1).replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(given[name])),
    query,
  );
  const action = useAction();
  async function shown(response) {
    const json = response.headers.get("Content-Type").includes("json");
    return `${response.status}\n${json ? JSON.stringify(await response.json(), null, 2) : (await response.text()).slice(0, 4000)}`;
  }
  async function attempt(signal) {
    const token = operation.security && recall("token", "", "sessionStorage");
    const sent = body ? JSON.parse(body) : undefined;
    return request(url, { method, token, body: sent, signal, patient: true, read: shown });
  }
  const { error } = action;
  const refusal = error?.code
    ? `${error.status}\n${JSON.stringify(error.problem, null, 2)}`
    : error?.message;
  const answer = action.busy ? "Waiting for the answer…" : (refusal ?? action.data);
  const [, gist, more] = operation.description.match(/^(.*?\.)(?:\s+(.*))?$/s);
  const shapeOf = (part) => part?.content?.["application/json"]?.schema;
  const [takes, gives] = [
    shapeOf(operation.requestBody),
    shapeOf(Object.values(operation.responses)[0]),
  ];

  return html`<details class="route">
    <summary>
      <span class="tag">${method}</span> <code>${path}</code>
      <span class="muted gist"><${Prose} text=${gist} /></span>
    </summary>
    <form class="stack" onSubmit=${submitted(() => action.run(attempt))}>
      ${more && html`<p><${Prose} text=${more} /></p>`}
      <p class="muted">
        ${takes && `Takes ${typeOf(takes)}. `}${gives && `Returns ${typeOf(gives)}. `}${operation.security && "Sign in on the Admin page to try it."}
      </p>
      <div class="fields">
        ${parameters.map(
          (
            p,
          ) => html`<${Input} label=${p.name} hint=${p.description && html`<${Prose} text=${p.description} />`} required=${p.required}
          value=${given[p.name]} onChange=${(text) => setGiven({ ...given, [p.name]: text })} />`,
        )}
      </div>
      ${body !== null && html`<textarea aria-label="Body" rows="6" value=${body} onInput=${(event) => setBody(event.target.value)} />`}
      <div class="row"><button>Try it</button><code>${url}</code></div>
      <div role="status">${answer && html`<pre tabindex="0">${answer}</pre>`}</div>
    </form>
  </details>`;
}

function Docs() {
  const { data: spec, error } = useGet("openapi.json");
  const schemas = spec?.components.schemas ?? {};
  const routes = Object.entries(spec?.paths ?? {}).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      path,
      method: method.toUpperCase(),
      operation,
      schemas,
    })),
  );
  const tags = [...new Set(routes.map((route) => route.operation.tags[0]))];
  return html`<div class="stack">
    <h1>API</h1>
    <p>Every error is JSON with a <code>code</code> and a <code>detail</code>. The whole schema is in <a href="openapi.json">openapi.json</a>.</p>
    <${Notice} error=${error} />
    ${tags.map(
      (tag) => html`<section class="card stack" aria-label=${tag}>
      <h2>${tag}</h2>
      <div>${routes.filter((route) => route.operation.tags[0] === tag).map((route) => html`<${Route} ...${route} />`)}</div>
    </section>`,
    )}
    <section class="card stack" aria-label="Shapes">
      <h2>Shapes</h2>
      <div>${Object.entries(schemas).map(
        ([name, schema]) => html`<details class="route">
        <summary><code>${name}</code></summary>
        <${Table} label="Fields of ${name}" columns=${["Field", "Type", "Meaning"]}>
          ${Object.entries(schema.properties ?? {}).map(
            ([field, about]) =>
              html`<tr><th scope="row">${field}</th><td>${typeOf(about)}</td><td class="wrap"><${Prose} text=${about.description} /></td></tr>`,
          )}
        <//>
      </details>`,
      )}</div>
    </section>
  </div>`;
}

mount(Docs);
