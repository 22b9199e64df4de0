# Any image with Python 3.14 and its venv module will do.
ARG BASE_IMAGE=python:3.14-slim-trixie

FROM ${BASE_IMAGE} AS build
RUN python3 -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH
WORKDIR /source
COPY deploy/requirements.txt .
RUN pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY app app
COPY client client
COPY model_store model_store
RUN pip install --no-cache-dir --no-deps .

FROM ${BASE_IMAGE}
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH \
    SURFACE_LAYOUT_HOST=0.0.0.0
WORKDIR /
RUN NUMBA_CACHE_DIR=/opt/kernels python -c \
    "from surface_layout.service import settings, worker; worker.Worker(settings.Settings())" \
    && chmod -R a+rX /opt/kernels
COPY deploy/entrypoint.sh /opt/entrypoint.sh
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=120s \
    CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.getenv('SURFACE_LAYOUT_PORT', 8000))); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sh", "/opt/entrypoint.sh"]
CMD ["serve"]
