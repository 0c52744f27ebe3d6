#include "platform/local/platform.h"

#include "platform/coordinator_process.h"
#include "platform/home_folder_runs.h"
#include "platform/local/backend.h"
#include "platform/local/doctor.h"
#include "platform/local/gpu_loan.h"
#include "platform/local/volume.h"

static void describe_serving(const struct spec *spec, struct buf *out)
{
    buf_addf(out, "A balancer on loopback takes port %d to each replica's own port.\n",
             spec->serve.port);
}

const struct platform local_platform = {
    .name = SPEC_LOCAL,
    .runs = &home_folder_runs,
    .coordinator = &coordinator_process_mode,
    .check = local_backend_check,
    .open_backend = local_backend_open,
    .doctor = local_doctor,
    .describe_serving = describe_serving,
    .serve_volume = local_serve_volume,
    .lend_gpus = local_lend_gpus,
};
