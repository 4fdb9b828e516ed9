FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
# Build with --build-arg EXTRAS= for a CPU-only image that is about 2 GB smaller.
ARG EXTRAS=[cuda]
RUN python -m venv /opt/urolens \
    && /opt/urolens/bin/pip install --no-cache-dir --constraint requirements.txt \
        --constraint requirements-cuda.txt ".${EXTRAS}"

FROM python:3.11-slim
COPY --from=build /opt/urolens /opt/urolens
# For the scripts that the PDF's own font lacks.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-noto-cjk fonts-noto-core \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home urolens && install -d -o urolens -m 700 /data
ENV PATH=/opt/urolens/bin:$PATH \
    UROLENS_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/cache \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
WORKDIR /home/urolens
VOLUME /data
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/_stcore/health')"]
ENTRYPOINT ["urolens"]
CMD ["serve", "--address", "0.0.0.0", "--port", "8501"]
