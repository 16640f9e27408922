import { render } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { endpointOf, useLive, useLoad, useRemembered } from "./api";
import { JobsView } from "./jobs";
import { KeyHelp, useKeys } from "./keys";
import { PipelineView } from "./pipeline";
import { PipelineList } from "./pipelines";
import { go, link, type Route, useRoute } from "./route";
import { EditSettings, NewPipeline } from "./settings";
import { SqlView } from "./sql";
import type { Pipeline } from "./types";
import { Await, Empty } from "./widgets";

const sections = Object.entries({ "": "Graph", sql: "SQL editor", jobs: "Jobs", settings: "Settings" });

function App() {
  const route = useRoute();
  const [page, id] = route.path;
  if (id) return <OnePipeline key={id} route={route} />;
  return (
    <>
      <Header route={route} />
      {page === "new" ? <NewPipeline /> : <PipelineList />}
    </>
  );
}

/** Header has a pipeline's sections if it is given the pipeline's name. */
function Header({ route, name }: { route: Route; name?: string }) {
  const [, id, section = ""] = route.path;
  const [helping, setHelping] = useState(false);
  useEffect(() => void (document.title = name ? `${name} · Millrace` : "Millrace"), [name]);
  useKeys({
    "?": () => setHelping(true),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    "0": () => go("#/"),
    ...Object.fromEntries(name ? sections.map(([path], i) => [i + 1, () => go(link(["pipelines", id, path]))]) : []),
  });
  return (
    <header class="top">
      <a class="brand" href="#/" aria-label="Millrace: all pipelines">
        <img src="/static/icon.svg" alt="" /> <span class={name && "roomy"}>Millrace</span>
      </a>
      {name && (
        <>
          <b class="crumb" title={name}>{name}</b>
          <nav aria-label="Pipeline">
            {sections.map(([path, title]) => (
              <a href={link(["pipelines", id, path])} aria-current={path === section ? "page" : undefined}>
                {title}
              </a>
            ))}
          </nav>
        </>
      )}
      <span class="gap" />
      {name && route.query.has("mode") && <span class="tag warn">development tables</span>}
      <button class="quiet roomy" title="Press ?" onClick={() => setHelping(true)}>Keys</button>
      <Theme />
      {helping && <KeyHelp onClose={() => setHelping(false)} />}
    </header>
  );
}

function OnePipeline({ route }: { route: Route }) {
  const [, id, section] = route.path;
  const mode = route.query.get("mode");
  const api = useMemo(() => endpointOf(id, mode), [mode]);
  const { summary, offline } = useLive(api("/stream"));
  const loaded = useLoad<Pipeline>(api(""), summary?.revision);
  return (
    <>
      <Header route={route} name={loaded.faults ? undefined : (summary?.name ?? loaded.data?.name ?? id)} />
      {offline && !loaded.faults && (
        <p class="banner" role="status">
          The server is out of reach. If it was restarted, open the address that it printed.
        </p>
      )}
      <Await loaded={loaded}>
        {(detail) => {
          const pipeline = summary ? { ...summary, datasets: detail.datasets, warnings: detail.warnings } : detail;
          if (section === "settings") return <EditSettings api={api} version={pipeline.revision} />;
          if (section === "sql") return <SqlView api={api} pipeline={pipeline} />;
          if (section === "jobs") return <JobsView api={api} id={id} name={route.path[3]} />;
          return <PipelineView key={mode} api={api} pipeline={pipeline} route={route} />;
        }}
      </Await>
      {loaded.faults && (
        <Empty>
          <a href="#/">Show all pipelines</a>
        </Empty>
      )}
    </>
  );
}

const themes = ["auto", "light", "dark"];

function Theme() {
  const [theme, setTheme] = useRemembered("theme", "auto");
  useEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);
  return (
    <button class="quiet" onClick={() => setTheme(themes[(themes.indexOf(theme) + 1) % themes.length])}>
      Theme: {theme}
    </button>
  );
}

render(<App />, document.body);
