#include "platform/kubernetes/platform.h"

#include <inttypes.h>

#include "base/text.h"
#include "platform/kubernetes/backend.h"
#include "platform/kubernetes/coordinator_in_pod.h"
#include "platform/kubernetes/preflight/doctor.h"
#include "platform/kubernetes/render.h"
#include "platform/kubernetes/run_handle.h"
#include "platform/kubernetes/setup.h"
#include "platform/kubernetes/volume.h"
#include "term/terminal.h"

static void describe_check(const struct spec *spec, int64_t fits_now, struct buf *out)
{
    terminal_add(out, STYLE_PLAIN, "On %s, its pods pass a dry run. ", spec->profile);
    if (fits_now >= 0)
        buf_addf(out, "There is room for %" PRId64 " worker%s now.\n", fits_now,
                 text_plural(fits_now));
    else
        buf_adds(out, "No limit on its workers can be seen from here.\n");
}

static void describe_serving(const struct spec *spec, struct buf *out)
{
    buf_addf(out, "A %s Service takes port %d to the replicas' port %d.\n", spec->serve.type,
             spec->serve.service_port, spec->serve.port);
}

const struct platform kubernetes_platform = {
    .name = "kube",
    .is_default = true,
    .capabilities = { .remote_filesystem = true,
                      .containers = true,
                      .stores_secrets = true,
                      .resource_limits = true,
                      .own_network = true,
                      .network_remedy =
                          "a NetworkPolicy must let the run's pods talk to each other",
                      .cluster_keys = true },
    .runs = &cluster_runs,
    .coordinator = &coordinator_in_pod_mode,
    .check = kubernetes_backend_check,
    .open_backend = kubernetes_backend_open,
    .doctor = kubernetes_doctor,
    .describe_check = describe_check,
    .describe_serving = describe_serving,
    .serve_volume = kubernetes_serve_volume,
    .setup = kubernetes_setup,
    .render = &kubernetes_render_ops,
};
