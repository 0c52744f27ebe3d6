/* The processor architecture of this build, as OCI images and Kubernetes nodes name it. Containers
 * run this build's own programs, so images and nodes must have the same architecture. */
#pragma once

#if defined(__x86_64__)
#define HOST_ARCHITECTURE "amd64"
#elif defined(__aarch64__)
#define HOST_ARCHITECTURE "arm64"
#elif defined(__powerpc64__)
#define HOST_ARCHITECTURE "ppc64le"
#elif defined(__s390x__)
#define HOST_ARCHITECTURE "s390x"
#elif defined(__riscv)
#define HOST_ARCHITECTURE "riscv64"
#else
#error "add the name that OCI has for this architecture"
#endif
