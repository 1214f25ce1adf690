# Goes over compose.yaml on a Jetson.
services:
  agent:
    build:
      dockerfile: deploy/docker/Dockerfile.jetson
      args:
        GPU_RUNTIME: ${FALCN_GPU_RUNTIME:?set it to the URL of the onnxruntime-gpu wheel}
    runtime: nvidia
