# From the repository's root; docs/containers.md has the rest:
#   docker build --file containers/Dockerfile --tag gpud:slim .
#   docker build --file containers/Dockerfile --tag gpud:cuda --build-arg FLAVOR=cuda .
ARG FLAVOR=slim
ARG BASE=debian:13-slim
ARG CUDA_TOOLKIT=nvidia/cuda:13.0.1-devel-ubuntu24.04

FROM ${CUDA_TOOLKIT} AS toolkit
RUN mkdir /needed && cd /usr/local/cuda/lib64 && \
    cp -P libcublasLt.so.* libnvrtc.so.* libnvrtc-builtins.so.* /needed

FROM ${BASE} AS slim-builder

FROM ${BASE} AS cuda-builder
COPY --from=toolkit /usr/local/cuda/ /usr/local/cuda/

FROM ${FLAVOR}-builder AS packages
COPY . /source
RUN /source/scripts/package.sh --no-wheel

FROM ${BASE} AS slim-drivers
ENV GPUD_BACKENDS=opencl,vulkan,cpu
RUN apt-get update && \
    apt-get install -y --no-install-recommends mesa-vulkan-drivers pocl-opencl-icd && \
    rm -r /var/lib/apt/lists/*

# The container runtime brings NVIDIA's driver, but not always the files that lead the loaders to it.
# Its Vulkan driver also needs the graphics capability, and GLVND's EGL.
FROM ${BASE} AS cuda-drivers
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    OCL_ICD_VENDORS=/usr/share/gpud/nvidia \
    VK_DRIVER_FILES=/usr/share/gpud/nvidia/vulkan.json \
    __EGL_VENDOR_LIBRARY_FILENAMES=/usr/share/gpud/nvidia/egl.json
COPY containers/nvidia/ /usr/share/gpud/nvidia/
COPY --from=toolkit /needed/ /usr/local/lib/
RUN apt-get update && \
    apt-get install -y --no-install-recommends libegl1 libxext6 && \
    rm -r /var/lib/apt/lists/*

FROM ${FLAVOR}-drivers
RUN --mount=type=bind,from=packages,source=/source/build/packages,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends curl /packages/gpud_* /packages/gpuctl_* /packages/libgpud_* && \
    rm -r /var/lib/apt/lists/* && \
    useradd --uid 10001 --user-group --home-dir /var/lib/gpud gpud && \
    install -d -o gpud -g gpud -m 0700 /var/lib/gpud
COPY containers/gpud.toml /etc/gpud/gpud.toml
ENV HOME=/var/lib/gpud XDG_STATE_HOME=/var/lib
USER 10001:10001
VOLUME /var/lib/gpud
EXPOSE 4783 9783
HEALTHCHECK --interval=10s --start-period=2m \
  CMD ["curl", "--silent", "--fail-with-body", "http://127.0.0.1:9783/readyz"]
ENTRYPOINT ["gpud", "--config", "/etc/gpud/gpud.toml"]
