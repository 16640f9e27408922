import { render } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { endpointOf, useLive, useLoad } from "./api";
import { JobsView } from "./jobs";
import { PipelineView } from "./pipeline";
import { PipelineList } from "./pipelines";
import { link, type Route, useRoute } from "./route";
import { EditSettings, NewPipeline } from "./settings";
import { SqlView } from "./sql";
import type { Pipeline } from "./types";
import { Await } from "./widgets";

const sections = { "": "Graph", sql: "SQL editor", jobs: "Jobs", settings: "Settings" };

function App() {
  const route = useRoute();
  const [page, id, section = ""] = route.path;
  useEffect(() => void (document.title = id ? `${id} · Millrace` : "Millrace"), [id]);
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="/static/icon.svg" alt="" /> Millrace
        </a>
        {id && (
          <>
            <b class="crumb">{id}</b>
            <nav aria-label="Pipeline">
              {Object.entries(sections).map(([path, title]) => (
                <a href={link(["pipelines", id, path])} aria-current={path === section ? "page" : undefined}>
                  {title}
                </a>
              ))}
            </nav>
          </>
        )}
        <span class="gap" />
        {id && route.query.has("mode") && <span class="tag warn">development tables</span>}
        <Theme />
      </header>
      {id ? <OnePipeline key={id} route={route} /> : page === "new" ? <NewPipeline /> : <PipelineList />}
    </>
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
      {offline && (
        <p class="banner" role="status">
          The server is out of reach. If it was restarted, open the address that it printed.
        </p>
      )}
      <Await loaded={loaded}>
        {(detail) => {
          const pipeline = { ...detail, ...summary };
          if (section === "settings") return <EditSettings api={api} />;
          if (section === "sql") return <SqlView api={api} pipeline={pipeline} />;
          if (section === "jobs") return <JobsView api={api} id={id} name={route.path[3]} />;
          return <PipelineView key={mode} api={api} pipeline={pipeline} route={route} />;
        }}
      </Await>
    </>
  );
}

const themes = ["auto", "light", "dark"];

function Theme() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "auto");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  return (
    <button class="quiet" onClick={() => setTheme(themes[(themes.indexOf(theme) + 1) % themes.length])}>
      Theme: {theme}
    </button>
  );
}

addEventListener("keydown", (event) => {
  if (event.key === "/" && !(event.target as Element).closest("input, textarea, select, [contenteditable]")) {
    event.preventDefault();
    document.querySelector<HTMLElement>("input[type=search]")?.focus();
  }
});

render(<App />, document.body);
