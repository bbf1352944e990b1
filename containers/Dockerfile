# From the repository's root; docs/containers.md has the rest:
#   docker build --file containers/Dockerfile --target slim --tag gpud:slim .
#   docker build --file containers/Dockerfile --target cuda --tag gpud:cuda .
ARG BASE=debian:13-slim
ARG CUDA_TOOLKIT=nvidia/cuda:13.0.1-devel-ubuntu24.04

FROM ${BASE} AS common
RUN useradd --uid 10001 --user-group --home-dir /var/lib/gpud gpud && \
    install -d -o gpud -g gpud -m 0700 /var/lib/gpud
COPY containers/gpud.toml /etc/gpud/gpud.toml
ENV HOME=/var/lib/gpud XDG_STATE_HOME=/var/lib
VOLUME /var/lib/gpud
EXPOSE 4783 9783
HEALTHCHECK --interval=10s --start-period=2m \
  CMD ["curl", "--silent", "--fail-with-body", "http://127.0.0.1:9783/readyz"]
ENTRYPOINT ["gpud", "--config", "/etc/gpud/gpud.toml"]

FROM ${CUDA_TOOLKIT} AS toolkit
RUN mkdir /needed && cd /usr/local/cuda/lib64 && \
    cp -P libcublasLt.so.* libnvrtc.so.* libnvrtc-builtins.so.* /needed

FROM ${BASE} AS cuda-packages
COPY --from=toolkit /usr/local/cuda/ /usr/local/cuda/
COPY . /source
RUN /source/scripts/package.sh --no-wheel && test -e /source/build/lib/gpud/cuda.so

# The container runtime brings NVIDIA's driver, but not always the files that lead the loaders to it.
# Its Vulkan driver also needs the graphics capability, and GLVND's EGL.
FROM common AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    OCL_ICD_VENDORS=/usr/share/gpud/nvidia \
    VK_DRIVER_FILES=/usr/share/gpud/nvidia/vulkan.json \
    __EGL_VENDOR_LIBRARY_FILENAMES=/usr/share/gpud/nvidia/egl.json
COPY containers/nvidia/ /usr/share/gpud/nvidia/
COPY --from=toolkit /needed/ /usr/local/lib/
RUN --mount=type=bind,from=cuda-packages,source=/source,target=/source \
    /source/containers/install.sh libegl1 libxext6
USER 10001:10001

FROM ${BASE} AS slim-packages
COPY . /source
RUN /source/scripts/package.sh --no-wheel

FROM common AS slim
ENV GPUD_BACKENDS=opencl,vulkan,cpu
RUN --mount=type=bind,from=slim-packages,source=/source,target=/source \
    /source/containers/install.sh mesa-vulkan-drivers pocl-opencl-icd
USER 10001:10001
