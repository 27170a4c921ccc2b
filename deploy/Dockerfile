# From the root of a clone: docker build --file deploy/Dockerfile --tag council .

FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/council \
    && /opt/council/bin/pip install --no-cache-dir --constraint /source/constraints.txt '/source[scale]'

FROM python:3.11-slim
# git and ssh fetch councilors from repositories.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home --home-dir /var/lib/council council
COPY --from=build /opt/council /opt/council
ENV PATH=/opt/council/bin:$PATH
USER council
WORKDIR /var/lib/council
VOLUME /var/lib/council
EXPOSE 8000
ENTRYPOINT ["council"]
CMD ["serve", "--host", "0.0.0.0"]
