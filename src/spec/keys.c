#include "spec/keys.h"

#include "base/text.h"
#include "spec/keys/finish.h"
#include "spec/keys/kubernetes_names.h"
#include "spec/keys/limits_and_quota.h"
#include "spec/keys/pod_override.h"
#include "spec/keys/preload.h"
#include "spec/keys/queue.h"
#include "spec/keys/scaling.h"
#include "spec/keys/service.h"
#include "spec/keys/volume.h"
#include "spec/sweep/constraint.h"
#include "spec/sweep/objectives.h"
#include "spec/sweep/repeats.h"
#include "spec/sweep/sweep_controls.h"

#define FIELD(member) .offset = offsetof(struct spec, member)
#define CLUSTER(member) FIELD(member), .for_cluster = true
#define TARGET(signal, max_) FIELD(autoscale.targets[signal]), .max = (max_)
#define MAX_ITERATIONS 1000000000000

#define METHOD_CHOICE(id, name, ...) [id] = { .word = (name) },

/* clang-format off */
static const struct key_choice methods[] = {
    SEARCH_METHODS(METHOD_CHOICE)
    { "custom", "use one of drover's, as with --set method=bayes; beside `metrics` it means that" },
    { 0 },
};
/* clang-format on */
static const struct key_choice stopping_types[] = {
    { .word = "hyperband" }, { .word = "median" }, { .word = "auto" }, { 0 }
};
static const struct key_choice launchers[] = {
    { .word = "ray" },
    { "torchrun", "remove this key, and put torchrun in `command`" },
    { 0 },
};
static const struct key_choice goals[] = { { .word = "minimize" }, { .word = "maximize" }, { 0 } };
static const struct key_choice summaries[] = { { .word = "best" }, { .word = "last" }, { 0 } };
static const struct key_choice service_types[] = {
    { .word = "ClusterIP" }, { .word = "NodePort" }, { .word = "LoadBalancer" }, { 0 }
};
static const struct key_choice kinds[] = { { .word = "sweep" }, { 0 } };

const struct key keys[] = {
    { "name", &type_text, "the name of the file's runs, to which a number is added: digits-1",
      FIELD(name), .scope = SCOPE_RUN },
    { "command", &type_command, "the command that each task runs, without a shell", FIELD(command),
      .scope = SCOPE_RUN },
    { "script", &type_text,
      "in place of `command`: a [shell script](tasks.md#scripts), which gets values only as "
      "variables",
      FIELD(script), .scope = SCOPE_RUN },
    { "program", &type_text,
      "the value of `${program}`, a file or `-m package.module`; by itself it means `${env} "
      "${interpreter} ${program} ${args}`",
      FIELD(program), .scope = SCOPE_RUN },
    { "run_from", &type_text,
      "the [folder that tasks run in](tasks.md#the-runs-folder), such as `..`; by default the "
      "file's",
      FIELD(run_from), .scope = SCOPE_RUN },
    { "config", &type_text,
      "a YAML, JSON or TOML file that each task gets as `${config_file}`, with its parameters "
      "merged in; see [Passing parameters](../guides/parameters.md)",
      FIELD(config.path), .scope = SCOPE_RUN },
    { "resume_args", &type_arguments,
      "arguments that are appended to the command when a checkpoint was restored; a script gets "
      "them as `\"$@\"`",
      FIELD(resume_args) },
    { "prepare", &type_prepare,
      "a command, or `{script: ...}`, that runs once first, with no GPU; every task gets its "
      "output folder",
      FIELD(prepare) },
    { "finish", &type_finish,
      "a command that [runs once a sweep or a queue has "
      "ended](../guides/steering.md#run-a-command-when-the-sweep-ends); "
      "or a map with `command` or `script`, and perhaps `resources` and `timeout`",
      FIELD(finish), .scope = SCOPE_RUN },
    { "env", &type_env,
      "variables for each task; `prepare` gets those that need no parameter, item or prepared "
      "folder",
      FIELD(env) },
    { "secrets", &type_secrets,
      "variables taken from your environment, and kept only in memory or a Secret",
      FIELD(secrets) },
    { "isolate", &type_bool,
      "give each attempt a private copy of the folder; the default with `parameters`",
      FIELD(isolate) },
    { "outputs", &type_globs,
      "keep only these of the files written in the private copy; implies `isolate`",
      FIELD(outputs) },
    { "preload", &type_preload,
      "each worker imports Python's libraries once, and forks attempts from that; see [Start "
      "trials faster](../guides/preload.md)",
      FIELD(preload) },
    { "checkpoint", &type_section, .help = "how checkpoints are judged" },
    { "checkpoint.complete", &type_glob,
      "the file that a save writes last, such as `checkpoint-*/trainer_state.json`",
      FIELD(checkpoint_complete) },
    { "parallel", &type_int,
      "how many tasks or replicas run at once; by default 1, or as many tasks as `resources` fit",
      FIELD(parallel), .min = 1, .max = SPEC_MAX_PARALLEL },
    { "nodes", &type_int,
      "how many workers run each task together, each with the `resources`; see [Several "
      "nodes](../guides/distributed.md)",
      FIELD(nodes), .min = 1, .max = SPEC_MAX_NODES, .scope = SCOPE_RUN },
    { "launcher", &type_choice_enum,
      "makes a task's workers a Ray cluster, and runs the command on its head", FIELD(launcher),
      .min = LAUNCHER_RAY, .choices = launchers, .scope = SCOPE_RUN },
    { "retries", &type_int, "how often a task is tried again after its own failure; 2 by default",
      FIELD(retries), .min = 0, .max = 1000000 },
    { "timeout", &type_duration,
      "the time limit of one attempt: seconds, or as in `500ms`, `30s`, `1.5h`, `1h30m`, `2d`",
      FIELD(timeout_ms) },
    { "resources", &type_section, .help = "what one task needs" },
    { "resources.gpu", &type_gpus,
      "the GPUs for each task; 0 hides all GPUs. `0.25` puts four tasks on one GPU, and `auto` as "
      "many as make it faster and fit; see [GPUs](../guides/gpus.md)",
      FIELD(resources.gpus), .min = 0, .max = 1024 },
    { "resources.cpu", &type_cpu, "the CPU cores for each task, as in `4`, `0.5`, `500m`",
      FIELD(resources.millicpus) },
    { "resources.memory", &type_memory, "the memory for each task, as in `512Mi`, `16Gi`, `2G`",
      FIELD(resources.memory_bytes) },
    { "resources.max_memory", &type_memory,
      "the limit up to which `memory` is doubled each time a task runs out of it",
      CLUSTER(resources.max_memory_bytes) },
    { "volumes", &type_volumes,
      "data that tasks reach as `${volume.NAME}`; see [Volumes](#volumes)", FIELD(volumes) },
    { "storage", &type_section, .help = "where the run keeps what it stores" },
    { "storage.volume", &type_storage_volume,
      "one of the `volumes`, to hold checkpoints and outputs; see [Shared "
      "volumes](../guides/volumes.md)",
      FIELD(storage.volume) },
    { "storage.path", &type_storage_path,
      "the folder on that volume in which each run gets one of its own; `runs` by default",
      FIELD(storage.path) },
    { "prometheus", &type_port,
      "serves `GET /metrics` here: locally on loopback, and on a cluster on the coordinator's pod",
      FIELD(prometheus_port) },
    { "profiles", &type_profiles,
      "for each profile's name, keys that override the rest of the file on that profile",
      .scope = SCOPE_FILE },

    { "parameters", &type_parameters,
      "the parameters to vary; without this key the run is a single job", FIELD(space),
      .scope = SCOPE_RUN },
    { "constraint", &type_constraint,
      "a [condition](expressions.md) that every task's parameters satisfy, as in "
      "`width % heads == 0`",
      .scope = SCOPE_RUN },
    { "method", &type_method,
      "by default `grid` if every parameter allows it, and otherwise `random`; see "
      "[Sweeps](../guides/sweeps.md)",
      FIELD(method), .choices = methods },
    { "run_cap", &type_int, "the most trials to start; a trial's repeats count as one",
      FIELD(run_cap), .min = 1, .max = INT64_MAX },
    { "repeats", &type_repeats,
      "runs each trial with each of these values, as in `{seed: [0, 1, 2]}`, and goes by the mean; "
      "see [Repeats](../guides/repeats.md)",
      .scope = SCOPE_RUN },
    { "confirm", &type_int,
      "runs each trial once, repeats only this many of the best at the end, and tests the winner's "
      "lead",
      FIELD(repeats.confirm), .min = 1, .max = 100, .scope = SCOPE_RUN },
    { "seed", &type_int, "makes the search choose the same trials again", FIELD(seed),
      .min = INT64_MIN, .max = INT64_MAX },
    { "try_first", &type_try_first,
      "settings to run before any other, as in `[{lr: 0.01}]`; the search fills in what they omit",
      FIELD(try_first), .scope = SCOPE_RUN },
    { "warm_start", &type_text, "an earlier run, whose trials the search learns from",
      FIELD(warm_start), .scope = SCOPE_RUN },
    { "wandb", &type_bool,
      "`wandb.config` holds the parameters and `wandb.log` reaches drover; true by default for "
      "[a W&B file](../guides/coming-from.md#wb)",
      FIELD(wandb), .scope = SCOPE_RUN },
    { "budget", &type_section,
      .help = "once a part of it is used up no trial starts, and those that are running finish" },
    { "budget.time", &type_duration,
      "no trial starts after this long; those that are running finish", FIELD(budget.time_ms) },
    { "budget.gpu_hours", &type_real_above_min,
      "no trial starts once workers have held GPUs for this many hours in all",
      FIELD(budget.gpu_hours), .max = 1000000000 },
    { "budget.failures", &type_int, "no trial starts once this many trials have failed",
      FIELD(budget.failures), .min = 1, .max = INT64_MAX },
    { "early_terminate", &type_section, .help = "stops trials that are behind",
      .choices = stopping_types, .scope = SCOPE_RUN },
    { "early_terminate.type", &type_choice_enum,
      "how to [stop trials that are behind](../guides/stopping.md); `early_terminate: auto` is "
      "short for `{type: auto}`",
      FIELD(stopping.kind), .min = STOPPING_HYPERBAND, .choices = stopping_types },
    { "early_terminate.min_iter", &type_int,
      "the first report at which a trial is judged, or the first step with `metric.step`",
      FIELD(stopping.min_iter), .min = 1, .max = MAX_ITERATIONS },
    { "early_terminate.eta", &type_real_above_min,
      "`hyperband`: one trial in this many passes a rung, and each rung is this many times later; "
      "3 by default",
      FIELD(stopping.eta), .min = 1, .max = 1000 },
    { "early_terminate.max_iter", &type_max_iter,
      "`hyperband`, in place of `min_iter`: the rungs come from dividing this by `eta` repeatedly; "
      "`auto`: a trial's length, which may be a parameter such as `${epochs}`",
      FIELD(stopping.max_iter), .min = 1, .max = MAX_ITERATIONS },
    { "early_terminate.s", &type_int, "`hyperband`: how many rungs `max_iter` gives",
      FIELD(stopping.brackets), .min = 1, .max = 100 },
    { "early_terminate.strict", &type_bool,
      "`hyperband`: judge a trial by its report at the rung, not by its best so far; true by "
      "default",
      FIELD(stopping.strict) },
    { "early_terminate.min_trials", &type_int,
      "`median`: the fewest trials to compare with; 3 by default", FIELD(stopping.min_trials),
      .min = 1, .max = INT64_MAX },
    { "metric", &type_section, .help = "the number that ranks trials" },
    { "metric.name", &type_text, "the metric's name, as the task prints it", FIELD(metric.name) },
    { "metric.goal", &type_choice_bool,
      "by default `maximize` for a name such as accuracy, AUC, F1, BLEU or reward, and `minimize` "
      "for any other",
      FIELD(metric.maximize), .choices = goals },
    { "metric.target", &type_real, "once a trial reaches this, no more start; it needs a `goal`",
      FIELD(metric.target) },
    { "metric.summary", &type_choice_bool, "which report is a trial's value; `best` by default",
      FIELD(metric.use_last), .choices = summaries },
    { "metric.step", &type_text,
      "the step counter, such as `epoch`; one report is kept for each of its values",
      FIELD(metric.step) },
    { "metric.line", &type_text,
      "words of the lines to read, where several kinds of line hold the name, such as `student`",
      FIELD(metric.line) },
    { "metric.pattern", &type_text,
      "a regular expression, for output that drover cannot read otherwise", FIELD(metric.pattern) },
    { "metric.file", &type_path,
      "the one [file](../guides/metric-files.md) to read the metric from; with `pattern`, it may "
      "be any text file",
      FIELD(metric_file) },
    { "metrics", &type_objectives,
      "in place of `metric.name`: [several objectives](../guides/objectives.md), each with a "
      "`name` and perhaps a `goal` and "
      "a `line`",
      FIELD(objectives), .scope = SCOPE_RUN },
    { "require", &type_require,
      "a [condition on metrics](../guides/objectives.md#rule-out-trials-with-require), such as "
      "`latency_ms < 20`; a trial that misses it is never the best",
      FIELD(require), .scope = SCOPE_RUN },

    { "items", &type_section, .help = "what a queue works through", .scope = SCOPE_RUN },
    { "items.list", &type_item_list,
      "the items of a [queue](../guides/queues.md), as they are spelled", FIELD(items.list) },
    { "items.glob", &type_items_path,
      "the items are the paths that match this pattern, as in `data/**/*.csv`", FIELD(items_path) },
    { "items.lines", &type_items_path, "the items are the lines of this file", FIELD(items_path) },
    { "items.redis", &type_redis_url,
      "the items come from a list in Redis, at `redis://[USER@]HOST[:PORT][/DB]`, or `rediss://` "
      "for TLS",
      FIELD(items.redis) },
    { "items.key", &type_redis_key, "the name of the list in Redis", FIELD(items.redis.key) },
    { "items.password", &type_secret,
      "the variable of your environment that holds the Redis password, which tasks do not get",
      FIELD(items.redis.password) },
    { "items.ca", &type_text,
      "a PEM file with the authorities to trust for `rediss://`; by default, those that your "
      "machine trusts",
      FIELD(items.redis.ca) },
    { "items.follow", &type_bool, "wait for more items when the list in Redis is empty",
      FIELD(items.follow) },
    { "items.batch", &type_int, "items per task; 1 by default", FIELD(items.batch), .min = 1,
      .max = SPEC_MAX_BATCH },
    { "chain", &type_bool, "run the items in order, each from the checkpoint of the one before",
      FIELD(chain), .scope = SCOPE_RUN },

    { "serve", &type_section, .help = "keeps the command running as a service",
      .scope = SCOPE_RUN },
    { "serve.port", &type_port,
      "makes the run a [service](../guides/services.md): the server's port on a cluster, and the "
      "balancer's "
      "locally",
      FIELD(serve.port) },
    { "serve.ready", &type_http_path,
      "an HTTP path that answers once a replica is ready; by default it is enough that the port is "
      "open",
      FIELD(serve.ready) },
    { "serve.drain", &type_delay,
      "how long a replica that is leaving waits for its connections; `30s` by default",
      FIELD(serve.drain_ms) },
    { "serve.service_port", &type_port, "the Service's own port; by default `port`",
      CLUSTER(serve.service_port) },
    { "serve.type", &type_choice_text, "the Service's type; `ClusterIP` by default",
      CLUSTER(serve.type), .choices = service_types },

    { "autoscale", &type_section, .help = "in place of `parallel`: follows the load",
      .scope = SCOPE_RUN },
    { "autoscale.max", &type_int,
      "in place of `parallel`: the most workers; it needs one of the five targets below",
      FIELD(autoscale.max), .min = 1, .max = SPEC_MAX_PARALLEL },
    { "autoscale.min", &type_int,
      "the fewest workers; 1 by default. With 0, an idle service "
      "[sleeps](../guides/scaling.md#scale-to-zero), and `max` is 1 by default",
      FIELD(autoscale.min), .min = 0, .max = SPEC_MAX_PARALLEL },
    { "autoscale.gpu_percent", &type_real_above_min, "the mean GPU use to aim for",
      TARGET(AUTOSCALE_GPU, 100) },
    { "autoscale.gpu_memory_percent", &type_real_above_min, "the mean use of GPU memory to aim for",
      TARGET(AUTOSCALE_GPU_MEMORY, 100) },
    { "autoscale.cpu_percent", &type_real_above_min,
      "the mean CPU use to aim for, as a share of `resources.cpu` or else of one core",
      TARGET(AUTOSCALE_CPU, 100000) },
    { "autoscale.memory_percent", &type_real_above_min,
      "the mean memory use to aim for, as a share of `resources.memory`",
      TARGET(AUTOSCALE_MEMORY, 100) },
    { "autoscale.connections", &type_real_above_min,
      "the open connections to aim for at each replica", TARGET(AUTOSCALE_CONNECTIONS, 1000000) },
    { "autoscale.tolerance", &type_fraction,
      "a measurement within this fraction of its target changes nothing; `0.1` by default",
      FIELD(autoscale.tolerance) },
    { "autoscale.up_after", &type_delay, "how long a rise must last; `3s` by default",
      FIELD(autoscale.up_after_ms) },
    { "autoscale.down_after", &type_delay,
      "how long a fall must last, and a service must be idle to sleep; `5m` by default",
      FIELD(autoscale.down_after_ms) },
    { "autoscale.warm_up", &type_delay,
      "how long a new worker's usage is ignored; `10s` by default", FIELD(autoscale.warm_up_ms) },
    { "autoscale.wake_timeout", &type_duration,
      "with `min: 0`, how long a connection is held while no replica is ready; `15m` by default",
      FIELD(autoscale.wake_timeout_ms) },

    { "image", &type_image, "the container image that tasks run in", CLUSTER(cluster.image) },
    { "build", &type_section,
      .help = "builds the code and drover into [an image](../guides/images.md); `{}` adds nothing "
              "else" },
    { "build.requirements", &type_text, "pip's requirements file, to install over `image`",
      CLUSTER(build.requirements) },
    { "build.dockerfile", &type_text,
      "in place of `image` and `requirements`: docker, podman or buildah builds the base image "
      "from this file",
      CLUSTER(build.dockerfile) },
    { "install", &type_text, "a shell script that runs once in each worker's pod",
      CLUSTER(cluster.install) },
    { "workdir", &type_text,
      "for code that is in the image or on a volume: tasks run in this folder, trials in a copy of "
      "it, and yours is not sent; `.` is the image's own working folder",
      CLUSTER(cluster.workdir) },
    { "resources.disk", &type_memory, "disk space for the files that a task writes, as in `50Gi`",
      CLUSTER(resources.disk_bytes) },
    { "resources.gpu_type", &type_label_values, "GPU models, as in `[l4, t4]`; any one will do",
      CLUSTER(resources.gpu_types) },
    { "resources.gpu_label", &type_label_key,
      "the node label that `gpu_type` is a value of, if drover does not find it by itself",
      CLUSTER(resources.gpu_label) },
    { "resources.gpu_resource", &type_resource_name,
      "what `gpu` counts, as in `amd.com/gpu` or `nvidia.com/mig-1g.5gb`; `nvidia.com/gpu` by "
      "default",
      CLUSTER(resources.gpu_resource) },
    { "resources.spot", &type_spot,
      "true asks for spot nodes, false avoids them, and prefer takes other nodes if no spot node "
      "is available",
      CLUSTER(resources.spot) },
    { "resources.spot_label", &type_label,
      "the label of spot nodes, as in `lifecycle=spot`, if drover does not find it by itself",
      CLUSTER(resources.spot_label) },
    { "resources.limits", &type_limits, "other resources, as in `{example.com/fpga: 1}`",
      CLUSTER(resources.limits) },
    { "storage.size", &type_memory,
      "disk space for the run's state, checkpoints and outputs; `10Gi` by default, or `2Gi` if "
      "`storage.volume` holds the checkpoints and outputs",
      CLUSTER(cluster.storage_bytes) },
    { "storage.class", &type_object_name,
      "the storage class of the run's volume; by default the cluster's",
      CLUSTER(cluster.storage_class) },
    { "pull_secrets", &type_object_names, "Secrets in the namespace, for pulling a private image",
      CLUSTER(cluster.pull_secrets) },
    { "kueue_queue", &type_queue_name, "the Kueue LocalQueue that workers wait in",
      CLUSTER(cluster.kueue_queue) },
    { "pod", &type_pod, "`metadata` and `spec` to merge over every worker's pod",
      CLUSTER(cluster.pod) },

    { "context", &type_text, "a context of your kubeconfig; by default the current one",
      FIELD(cluster.context), .scope = SCOPE_CLUSTER },
    { "namespace", &type_namespace, "the namespace that runs go in; by default the context's",
      FIELD(cluster.namespace), .scope = SCOPE_CLUSTER },
    { "registry", &type_text,
      "where `build` pushes, as in `ghcr.io/team`; plain HTTP needs `http://` before it",
      FIELD(cluster.registry), .scope = SCOPE_CLUSTER },
    { "max_parallel", &type_int, "a cap on any run's `parallel`", FIELD(max_parallel), .min = 1,
      .max = SPEC_MAX_PARALLEL, .scope = SCOPE_PROFILE },
    { "service_account", &type_object_name, "an existing ServiceAccount for the coordinator",
      FIELD(cluster.service_account), .scope = SCOPE_CLUSTER },
    { "coordinator_image", &type_image, "the coordinator's image; by default `image`",
      FIELD(cluster.coordinator_image), .scope = SCOPE_CLUSTER },
    { "coordinator_pod", &type_pod,
      "`metadata` and `spec` to merge over the coordinator's pod and the helper pods of volumes",
      FIELD(cluster.coordinator_pod), .scope = SCOPE_CLUSTER },
    { "quota", &type_quota,
      "for `drover setup`: the namespace's total `gpu`, `cpu`, `memory`, `disk`, or any name that "
      "a ResourceQuota takes",
      FIELD(cluster.quota), .scope = SCOPE_CLUSTER },
    { "default_limits", &type_default_limits,
      "for `drover setup`: the `cpu`, `memory` and `disk` of a container that states none",
      FIELD(cluster.default_limits), .scope = SCOPE_CLUSTER },

    { "description", &type_ignored, .help = "from W&B; unused" },
    { "entity", &type_ignored, .help = "from W&B; with `wandb`, tasks get it as `WANDB_ENTITY`" },
    { "project", &type_ignored, .help = "from W&B; with `wandb`, tasks get it as `WANDB_PROJECT`" },
    { "controller", &type_ignored, .help = "from W&B; unused" },
    { "apiVersion", &type_ignored, .help = "from W&B; unused" },
    { "kind", &type_choice_enum, "from W&B; unused", .choices = kinds },
    { "metric.impute", &type_ignored, .help = "from W&B; unused" },
    { "metric.impute_while_running", &type_ignored, .help = "from W&B; unused" },
    { "$schema", &type_ignored, .help = "for editors; unused" },

    { "scheduler", .help = "use `method` and `parameters`" },
    { "job", .help = "use `command`" },
    { "image_uri", .help = "remove it" },
    { 0 },
};

const struct key *keys_find(const char *name)
{
    for (const struct key *key = keys; key->name; key++)
        if (text_equal(key->name, name))
            return key;
    return NULL;
}

bool keys_has_effect(const struct key *key)
{
    return key->offset || key->type == &type_section || key->type == &type_profiles;
}

bool keys_needs_profile(const struct key *key)
{
    return key->scope == SCOPE_PROFILE || key->scope == SCOPE_CLUSTER;
}
