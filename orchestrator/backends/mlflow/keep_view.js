// MLflow shows a linked view once, and after Back or a reload shows the browser's own. So make the link's view that one.
{
  async function keepView(address) {
    const [, experiment, query] = address.match(/#\/experiments\/(\d+)\/runs\?(.*)/) ?? [];
    const link = new URLSearchParams(query), view = link.get("viewStateShareKey");
    // MLflow adds the order to the address once it has shown the view. What the user changes after that stays.
    if (!view?.startsWith("treesweep-") || link.has("orderByKey")) return;
    const answer = await (await fetch(`ajax-api/2.0/mlflow/experiments/get?experiment_id=${experiment}`)).json();
    const tag = answer.experiment?.tags?.find(({ key }) => key === `mlflow.sharedViewState.${view}`);
    const key = `MLflowLocalStorage-1.1-ExperimentPage-["${experiment}"]-ReactComponentState`;
    if (tag) localStorage.setItem(key, JSON.parse(tag.value).state);
  }
  addEventListener("hashchange", (event) => keepView(event.newURL));
  keepView(location.href);
  // On a first visit, MLflow's assistant would open by itself and take a quarter of the window from the table.
  localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
}
