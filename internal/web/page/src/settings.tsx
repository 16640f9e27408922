import { jsonLanguage } from "@codemirror/lang-json";
import { useState } from "preact/hooks";
import { type Endpoint, request, useAction, useLoad } from "./api";
import { Editor } from "./editor";
import { go, link } from "./route";
import { Form, type Values } from "./settings_form";
import { Await, Choice, Faults } from "./widgets";

interface Document {
  file: string;
  other_files: string[];
  revision: string;
  settings: Values;
}

export function NewPipeline() {
  const server = useLoad<{ workspace: string }>("/api/server");
  const create = async (settings: Values) => go(link(["pipelines", (await request<{ id: string }>("POST", "/api/pipelines", { settings })).id]));
  return (
    <Await loaded={server}>
      {({ workspace }) => <SettingsEditor title="New pipeline" about={`It gets a folder in ${workspace}, with a SQL file to start from.`} initial={{}} verb="Create" onSave={create} />}
    </Await>
  );
}

export function EditSettings({ api }: { api: Endpoint }) {
  const loaded = useLoad<Document>(api("/settings"));
  const [saved, setSaved] = useState<Document>();
  return (
    <Await loaded={loaded}>
      {(opened) => {
        const { file, other_files, revision, settings } = saved ?? opened;
        const about = `Kept in ${file}${other_files.length > 0 ? `, which adds to ${other_files.join(", ")}` : ""}. Secrets are hidden here.`;
        const save = async (values: Values) => setSaved(await request<Document>("PUT", api("/settings"), { revision, settings: values }));
        return <SettingsEditor key={revision} title="Settings" about={about} initial={settings} verb="Save" saved={!!saved} onSave={save} />;
      }}
    </Await>
  );
}

interface Props {
  title: string;
  about: string;
  verb: string;
  initial: Values;
  saved?: boolean;
  onSave: (values: Values) => Promise<void>;
}

function SettingsEditor({ title, about, verb, initial, saved, onSave }: Props) {
  const [values, setValues] = useState(initial);
  // text is set while the JSON is shown, and is then the only truth.
  const [text, setText] = useState<string>();
  const action = useAction();
  function current(): Values {
    const parsed = text === undefined ? values : JSON.parse(text);
    if (parsed?.constructor !== Object) throw new Error("The settings must be a JSON object.");
    return parsed;
  }
  const show = (look: string) =>
    action.run(async () => {
      setValues(current());
      setText(look === "JSON" ? (text ?? JSON.stringify(values, null, 2)) : undefined);
    });
  return (
    <main class="page slim">
      <form onSubmit={(event) => (event.preventDefault(), action.run(() => onSave(current())))}>
        <div class="line heading">
          <div>
            <h1>{title}</h1>
            <small>{about}</small>
          </div>
          <span class="gap" />
          <Choice label="Edit as" options={["Form", "JSON"]} value={text === undefined ? "Form" : "JSON"} onChange={show} />
        </div>
        {text === undefined ? (
          <Form values={values} onChange={setValues} />
        ) : (
          <div class="card">
            <Editor label="Settings as JSON" initial={text} onChange={setText} extensions={jsonLanguage} />
          </div>
        )}
        <footer>
          <Faults faults={action.faults} />
          <div class="line actions">
            {saved && values === initial && <span class="tag good" role="status">Saved</span>}
            <button class="primary wide" disabled={action.busy}>
              {verb}
            </button>
          </div>
        </footer>
      </form>
    </main>
  );
}
