# The image of kuberay.yaml. From the checkout's folder: docker build -f docs/clusters/Dockerfile -t IMAGE .
FROM rayproject/ray:2.61.0-py311-gpu
RUN command -v g++ || (sudo apt-get update -qq && sudo apt-get install -y -qq g++)
WORKDIR /home/ray/treesweep
COPY --chown=ray pyproject.toml constraints.txt README.md LICENSE ./
COPY --chown=ray data_pipelines data_pipelines
COPY --chown=ray models models
COPY --chown=ray orchestrator orchestrator
COPY --chown=ray search_spaces search_spaces
COPY --chown=ray treesweep treesweep
# An environment of its own: our versions would break the image's packages, and theirs would break ours.
RUN python -m venv ~/venv && ~/venv/bin/pip install --quiet --no-cache-dir --constraint constraints.txt '.[cluster]'
# In an interactive shell, the image's conda would come first again.
RUN echo 'export PATH=~/venv/bin:$PATH' >> ~/.bashrc
ENV PATH=/home/ray/venv/bin:$PATH
WORKDIR /home/ray
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
