// This runs before MLflow's own script. `treesweepViews` holds the saved views, by experiment id and then by name.
{
  const VIEW_OPTION = "viewStateShareKey";
  const SECONDS_BETWEEN_CHECKS = 2;

  function linkedView() {
    const [, experiment, query] = location.hash.match(/^#\/experiments\/(\d+)\/runs\?(.*)/) ?? [];
    const options = new URLSearchParams(query);
    const name = options.get(VIEW_OPTION)?.match(/^treesweep-(.*)/)?.[1];
    return name && { experiment, name, options };
  }

  // MLflow forgets a shared view, and any change to it, at a reload. It remembers the browser's own view.
  function adopt(experiment, view) {
    const key = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment}"]-ReactComponentState`;
    localStorage.setItem(key, JSON.stringify(view));
  }

  function adoptChangedTables() {
    for (const [experiment, { table }] of Object.entries(treesweepViews)) {
      const key = `treesweep.table.${experiment}`;
      if (table && localStorage.getItem(key) !== JSON.stringify(table)) adopt(experiment, table);
      localStorage.setItem(key, JSON.stringify(table));
    }
  }

  function adoptLinkedView() {
    const link = linkedView();
    const view = link && treesweepViews[link.experiment]?.[link.name];
    if (!view) return;
    adopt(link.experiment, view);
    for (const option of ["searchFilter", "orderByKey", "orderByAsc"]) {
      if (option in view && !link.options.has(option)) link.options.set(option, view[option]);
    }
    if (link.name === "charts") link.options.set("compareRunsMode", "CHART"); // a saved view cannot say so
    link.options.delete(VIEW_OPTION);
    history.replaceState(history.state, "", `#/experiments/${link.experiment}/runs?${link.options}`);
  }

  // A view may also be opened later, from the address bar or from MLflow's menu of views.
  function reloadForLinkedView() {
    if (linkedView()) location.reload();
  }

  async function checkStore() {
    const answer = await fetch("sweeps.json").catch(() => null);
    if (answer?.status === 503) location.reload(); // the server then says what happened
  }

  if (!location.hash) location.replace("sweeps");
  // Without these, a run's page has the menu for tracing, and the assistant takes a quarter of the window.
  localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
  adoptChangedTables();
  adoptLinkedView();

  addEventListener("hashchange", reloadForLinkedView);
  const pushState = history.pushState.bind(history);
  history.pushState = (...entry) => {
    pushState(...entry);
    reloadForLinkedView();
  };
  setInterval(checkStore, 1000 * SECONDS_BETWEEN_CHECKS);
}
