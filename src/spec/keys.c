#include "spec/keys.h"

#include "base/text.h"
#include "spec/capacity.h"
#include "spec/identifier.h"
#include "spec/pod.h"
#include "spec/queue.h"
#include "spec/resource_amounts.h"
#include "spec/service.h"
#include "spec/sweep/sweep_controls.h"
#include "spec/volume.h"

#define FIELD(member) .offset = offsetof(struct spec, member)
#define CLUSTER(member) FIELD(member), .for_cluster = true
#define TARGET(signal, most) FIELD(autoscale.targets[signal]), .max = (most)
#define MOST_ITERATIONS 1000000000000

#define METHOD_CHOICE(id, name, ...) [id] = { .word = (name) },

/* clang-format off */
static const struct choice methods[] = {
    SEARCH_METHODS(METHOD_CHOICE)
    { "custom", "use one of drover's, as with --set method=bayes" },
    { 0 },
};
/* clang-format on */
static const struct choice stoppers[] = { { .word = "hyperband" }, { .word = "median" }, { 0 } };
static const struct choice launchers[] = {
    { .word = "ray" },
    { "torchrun", "remove this key, and put torchrun in `command`" },
    { 0 },
};
static const struct choice goals[] = { { .word = "minimize" }, { .word = "maximize" }, { 0 } };
static const struct choice summaries[] = { { .word = "best" }, { .word = "last" }, { 0 } };
static const struct choice service_types[] = {
    { .word = "ClusterIP" }, { .word = "NodePort" }, { .word = "LoadBalancer" }, { 0 }
};
static const struct choice kinds[] = { { .word = "sweep" }, { 0 } };

const struct key keys[] = {
    { "name", &form_text, "what its runs are called, each with a number: digits-1", FIELD(name),
      .scope = SCOPE_RUN },
    { "command", &form_command, "what each task runs, without a shell", FIELD(command),
      .scope = SCOPE_RUN },
    { "script", &form_text,
      "in place of `command`: a [shell script](tasks.md#scripts), which gets values only as "
      "variables",
      FIELD(script), .scope = SCOPE_RUN },
    { "program", &form_text,
      "the value of `${program}`, a file or `-m package.module`; by itself it means `${env} "
      "${interpreter} ${program} ${args}`",
      FIELD(program), .scope = SCOPE_RUN },
    { "run_from", &form_text,
      "the [folder that tasks run in](tasks.md#the-runs-folder), such as `..`; by default the "
      "file's",
      FIELD(run_from), .scope = SCOPE_RUN },
    { "config", &form_text,
      "a YAML, JSON or TOML file that each task gets as `${config_file}`, with its parameters "
      "merged in; see [Passing parameters](../guides/parameters.md)",
      FIELD(config.path), .scope = SCOPE_RUN },
    { "resume_args", &form_arguments,
      "appended when a checkpoint was restored; a script gets them as `\"$@\"`",
      FIELD(resume_args) },
    { "prepare", &form_prepare,
      "a command, or `{script: ...}`, that runs once first, with no GPU; every task gets its "
      "output folder",
      FIELD(prepare) },
    { "env", &form_env,
      "variables for each task; `prepare` gets those that need no parameter, item or prepared "
      "folder",
      FIELD(env) },
    { "secrets", &form_secrets,
      "variables taken from your environment, and kept only in memory or a Secret",
      FIELD(secrets) },
    { "isolate", &form_flag,
      "give each attempt a private copy of the folder; the default with `parameters`",
      FIELD(isolate) },
    { "outputs", &form_globs, "keep only these of the files written there; implies `isolate`",
      FIELD(outputs) },
    { "checkpoint", &form_section, .help = "how checkpoints are judged" },
    { "checkpoint.complete", &form_glob,
      "marks a finished subfolder, as `checkpoint-*/trainer_state.json` does",
      FIELD(checkpoint_complete) },
    { "parallel", &form_whole,
      "tasks at once, or a service's replicas; by default 1, or as many tasks as `resources` fit",
      FIELD(parallel), .min = 1, .max = SPEC_MAX_PARALLEL },
    { "nodes", &form_whole,
      "workers that run each task together, each with the `resources`; see [Several "
      "nodes](../guides/distributed.md)",
      FIELD(nodes), .min = 1, .max = SPEC_MAX_NODES, .scope = SCOPE_RUN },
    { "launcher", &form_choice,
      "makes those workers a Ray cluster, and runs the command on its head", FIELD(launcher),
      .min = LAUNCHER_RAY, .choices = launchers, .scope = SCOPE_RUN },
    { "retries", &form_whole, "more tries after a task's own failure; 2 by default", FIELD(retries),
      .min = 0, .max = 1000000 },
    { "timeout", &form_duration,
      "for one attempt: seconds, or as in `500ms`, `30s`, `1.5h`, `1h30m`, `2d`",
      FIELD(timeout_ms) },
    { "resources", &form_section, .help = "what one task needs" },
    { "resources.gpu", &form_gpus,
      "GPUs of its own, and 0 hides them all. `0.25` puts four tasks on one, and `auto` as many as "
      "fit; see [GPUs](../guides/gpus.md)",
      FIELD(resources.gpus), .min = 0, .max = 1024 },
    { "resources.cpu", &form_cpu, "as in `4`, `0.5`, `500m`", FIELD(resources.millicpus) },
    { "resources.memory", &form_memory, "as in `512Mi`, `16Gi`, `2G`",
      FIELD(resources.memory_bytes) },
    { "resources.max_memory", &form_memory,
      "each time a task is killed for lack of `memory`, that doubles, up to this",
      CLUSTER(resources.max_memory_bytes) },
    { "volumes", &form_volumes,
      "data that tasks reach as `${volume.NAME}`; see [Volumes](#volumes)", FIELD(volumes) },
    { "storage", &form_section, .help = "where the run keeps what it stores" },
    { "storage.volume", &form_storage_volume,
      "one of the `volumes`, to hold checkpoints and outputs; see [Shared "
      "volumes](../guides/volumes.md)",
      FIELD(storage.volume) },
    { "storage.path", &form_storage_path,
      "the folder on it in which each run gets one of its own; `runs` by default",
      FIELD(storage.path) },
    { "prometheus", &form_port,
      "serves `GET /metrics` here: locally on loopback, and on a cluster on the coordinator's pod",
      FIELD(prometheus_port) },
    { "profiles", &form_profiles,
      "from a profile's name to keys that override the file's on that profile",
      .scope = SCOPE_FILE },

    { "parameters", &form_parameters, "what to vary; without it the run is a single job",
      FIELD(space), .scope = SCOPE_RUN },
    { "method", &form_choice,
      "by default `grid` if every parameter allows it, and otherwise `random`; see "
      "[Sweeps](../guides/sweeps.md)",
      FIELD(method), .choices = methods },
    { "run_cap", &form_whole, "the most trials to start", FIELD(run_cap), .min = 1,
      .max = INT64_MAX },
    { "seed", &form_whole, "makes the search choose the same trials again", FIELD(seed),
      .min = INT64_MIN, .max = INT64_MAX },
    { "try_first", &form_try_first,
      "settings to run before any other, as in `[{lr: 0.01}]`; the search fills in what they omit",
      FIELD(try_first), .scope = SCOPE_RUN },
    { "warm_start", &form_text, "an earlier run, whose trials the search learns from",
      FIELD(warm_start), .scope = SCOPE_RUN },
    { "wandb", &form_flag,
      "`wandb.config` holds the parameters and `wandb.log` reaches drover; true by default for "
      "[a W&B file](../guides/coming-from.md#wb)",
      FIELD(wandb), .scope = SCOPE_RUN },
    { "budget", &form_section,
      .help = "once a part of it is used up no trial starts, and those that are running finish" },
    { "budget.time", &form_duration,
      "no trial starts after this long; those that are running finish", FIELD(budget.time_ms) },
    { "budget.gpu_hours", &form_above, "or once workers have held GPUs for this long in all",
      FIELD(budget.gpu_hours), .max = 1000000000 },
    { "budget.failures", &form_whole, "or once this many trials have failed",
      FIELD(budget.failures), .min = 1, .max = INT64_MAX },
    { "early_terminate", &form_section, .help = "stops trials that are behind",
      .scope = SCOPE_RUN },
    { "early_terminate.type", &form_choice, "how to stop trials that are behind",
      FIELD(stopping.kind), .min = STOPPING_HYPERBAND, .choices = stoppers },
    { "early_terminate.min_iter", &form_whole,
      "the first report at which a trial is judged, or the first step with `metric.step`",
      FIELD(stopping.min_iter), .min = 1, .max = MOST_ITERATIONS },
    { "early_terminate.eta", &form_above,
      "`hyperband`: one trial in this many passes a rung, and each rung is this many times later; "
      "3 by default",
      FIELD(stopping.eta), .min = 1, .max = 1000 },
    { "early_terminate.max_iter", &form_whole,
      "`hyperband`, in place of `min_iter`: the rungs are at this divided by `eta`, again and "
      "again",
      FIELD(stopping.max_iter), .min = 1, .max = MOST_ITERATIONS },
    { "early_terminate.s", &form_whole, "`hyperband`: how many rungs `max_iter` gives",
      FIELD(stopping.brackets), .min = 1, .max = 100 },
    { "early_terminate.strict", &form_flag,
      "`hyperband`: judge a trial by its report at the rung, not by its best so far; true by "
      "default",
      FIELD(stopping.strict) },
    { "early_terminate.min_trials", &form_whole,
      "`median`: the fewest trials to compare with; 3 by default", FIELD(stopping.min_trials),
      .min = 1, .max = INT64_MAX },
    { "metric", &form_section, .help = "the number that ranks trials" },
    { "metric.name", &form_text, "as the task prints it", FIELD(metric.name) },
    { "metric.goal", &form_either,
      "by default `maximize` for a name such as accuracy, AUC, F1, BLEU or reward, and `minimize` "
      "for any other",
      FIELD(metric.maximize), .choices = goals },
    { "metric.target", &form_number, "once a trial reaches this, no more start; it needs a `goal`",
      FIELD(metric.target) },
    { "metric.summary", &form_either, "which report is a trial's value; `best` by default",
      FIELD(metric.use_last), .choices = summaries },
    { "metric.step", &form_text, "keep one report for each value of this, such as `epoch`",
      FIELD(metric.step) },
    { "metric.line", &form_text,
      "words of the lines to read, where several kinds of line hold the name, such as `student`",
      FIELD(metric.line) },
    { "metric.pattern", &form_text, "a regular expression, for output in no usual form",
      FIELD(metric.pattern) },
    { "metric.file", &form_path,
      "the one [file](../guides/metric-files.md) to read the metric from; with `pattern`, any text",
      FIELD(metric_file) },

    { "items", &form_section, .help = "what a queue works through", .scope = SCOPE_RUN },
    { "items.list", &form_item_list,
      "the items of a [queue](../guides/queues.md), as they are spelled", FIELD(items.list) },
    { "items.glob", &form_items_path, "or the paths that match, as in `data/**/*.csv`",
      FIELD(items_path) },
    { "items.lines", &form_items_path, "or the lines of this file", FIELD(items_path) },
    { "items.redis", &form_redis_url, "or a list in Redis, at `redis://[USER@]HOST[:PORT][/DB]`",
      FIELD(items.redis) },
    { "items.key", &form_redis_key, "the name of that list", FIELD(items.redis.key) },
    { "items.password", &form_secret,
      "the variable of your environment that holds its password, which tasks do not get",
      FIELD(items.redis.password) },
    { "items.follow", &form_flag, "wait for more when that list is empty", FIELD(items.follow) },
    { "items.batch", &form_whole, "items to a task; 1 by default", FIELD(items.batch), .min = 1,
      .max = SPEC_MAX_BATCH },
    { "chain", &form_flag, "run the items in order, each from the checkpoint of the one before",
      FIELD(chain), .scope = SCOPE_RUN },

    { "serve", &form_section, .help = "keeps the command running as a service",
      .scope = SCOPE_RUN },
    { "serve.port", &form_port,
      "makes the run a [service](../guides/services.md): the server's port on a cluster, and the "
      "balancer's "
      "locally",
      FIELD(serve.port) },
    { "serve.ready", &form_http_path,
      "answers once a replica is ready; by default it is enough that the port is open",
      FIELD(serve.ready) },
    { "serve.drain", &form_delay,
      "how long a replica that is leaving waits for its connections; `30s` by default",
      FIELD(serve.drain_ms) },
    { "serve.service_port", &form_port, "the Service's own port; by default `port`",
      CLUSTER(serve.service_port) },
    { "serve.type", &form_word, "the Service's type; `ClusterIP` by default", CLUSTER(serve.type),
      .choices = service_types },

    { "autoscale", &form_section, .help = "in place of `parallel`: follows the load",
      .scope = SCOPE_RUN },
    { "autoscale.max", &form_whole,
      "in place of `parallel`: the most workers; it needs one of the five targets below",
      FIELD(autoscale.max), .min = 1, .max = SPEC_MAX_PARALLEL },
    { "autoscale.min", &form_whole, "the fewest; 1 by default", FIELD(autoscale.min), .min = 1,
      .max = SPEC_MAX_PARALLEL },
    { "autoscale.gpu_percent", &form_above, "the mean GPU use to aim for",
      TARGET(SIGNAL_GPU, 100) },
    { "autoscale.gpu_memory_percent", &form_above, "the same for GPU memory",
      TARGET(SIGNAL_GPU_MEMORY, 100) },
    { "autoscale.cpu_percent", &form_above,
      "the same for CPU, of `resources.cpu` or else of one core", TARGET(SIGNAL_CPU, 100000) },
    { "autoscale.memory_percent", &form_above, "the same for memory, of `resources.memory`",
      TARGET(SIGNAL_MEMORY, 100) },
    { "autoscale.connections", &form_above, "the open connections to aim for at each replica",
      TARGET(SIGNAL_CONNECTIONS, 1000000) },
    { "autoscale.tolerance", &form_fraction,
      "a reading this near to its target changes nothing; `0.1` by default",
      FIELD(autoscale.tolerance) },
    { "autoscale.up_after", &form_delay, "how long a rise must last; `3s` by default",
      FIELD(autoscale.up_after_ms) },
    { "autoscale.down_after", &form_delay, "how long a fall must last; `5m` by default",
      FIELD(autoscale.down_after_ms) },
    { "autoscale.warm_up", &form_delay,
      "how long a new worker's readings do not count; `10s` by default",
      FIELD(autoscale.warm_up_ms) },

    { "image", &form_image, "the container image that tasks run in", CLUSTER(cluster.image) },
    { "build", &form_section,
      .help = "bakes the code and drover into [an image](../guides/images.md); `{}` adds nothing "
              "else" },
    { "build.requirements", &form_text, "pip's requirements file, to install over `image`",
      CLUSTER(build.requirements) },
    { "build.dockerfile", &form_text,
      "in place of `image` and `requirements`: docker, podman or buildah makes the base from this",
      CLUSTER(build.dockerfile) },
    { "install", &form_text, "a shell script that runs once in each worker's pod",
      CLUSTER(cluster.install) },
    { "workdir", &form_text,
      "for code that is in the image or on a volume: tasks run in this folder, trials in a copy of "
      "it, and yours is not sent; `.` is the image's own working folder",
      CLUSTER(cluster.workdir) },
    { "resources.disk", &form_memory, "room for the files that a task writes, as in `50Gi`",
      CLUSTER(resources.disk_bytes) },
    { "resources.gpu_type", &form_label_values, "GPU models, as in `[l4, t4]`; any one will do",
      CLUSTER(resources.gpu_types) },
    { "resources.gpu_resource", &form_resource_name,
      "what `gpu` counts, as in `amd.com/gpu` or `nvidia.com/mig-1g.5gb`; `nvidia.com/gpu` by "
      "default",
      CLUSTER(resources.gpu_resource) },
    { "resources.spot", &form_spot,
      "true asks for spot nodes, false keeps off them, and prefer takes others if none comes",
      CLUSTER(resources.spot) },
    { "resources.limits", &form_limits, "other resources, as in `{example.com/fpga: 1}`",
      CLUSTER(resources.limits) },
    { "storage.size", &form_memory,
      "room for the run's state, checkpoints and outputs; `10Gi` by default, or `2Gi` for the "
      "state alone beside `storage.volume`",
      CLUSTER(cluster.storage_bytes) },
    { "storage.class", &form_object_name, "their storage class; by default the cluster's",
      CLUSTER(cluster.storage_class) },
    { "pull_secrets", &form_object_names, "Secrets in the namespace, for pulling a private image",
      CLUSTER(cluster.pull_secrets) },
    { "kueue_queue", &form_queue_name, "the Kueue LocalQueue that workers wait in",
      CLUSTER(cluster.kueue_queue) },
    { "pod", &form_pod, "`metadata` and `spec` to merge over every worker's pod",
      CLUSTER(cluster.pod) },

    { "context", &form_text, "a context of your kubeconfig; by default the current one",
      FIELD(cluster.context), .scope = SCOPE_CLUSTER },
    { "namespace", &form_namespace, "by default the context's", FIELD(cluster.namespace),
      .scope = SCOPE_CLUSTER },
    { "registry", &form_text,
      "where `build` pushes, as in `ghcr.io/team`; plain HTTP needs `http://` before it",
      FIELD(cluster.registry), .scope = SCOPE_CLUSTER },
    { "max_parallel", &form_whole, "a cap on any run's `parallel`", FIELD(max_parallel), .min = 1,
      .max = SPEC_MAX_PARALLEL, .scope = SCOPE_PROFILE },
    { "service_account", &form_object_name, "an existing ServiceAccount for the coordinator",
      FIELD(cluster.service_account), .scope = SCOPE_CLUSTER },
    { "coordinator_image", &form_image, "the coordinator's image; by default `image`",
      FIELD(cluster.coordinator_image), .scope = SCOPE_CLUSTER },
    { "quota", &form_quota,
      "for `drover setup`: the namespace's total `gpu`, `cpu`, `memory`, `disk`, or any name that "
      "a ResourceQuota takes",
      FIELD(cluster.quota), .scope = SCOPE_CLUSTER },
    { "default_limits", &form_default_limits,
      "for `drover setup`: the `cpu`, `memory` and `disk` of a container that states none",
      FIELD(cluster.default_limits), .scope = SCOPE_CLUSTER },

    { "description", &form_label, .help = "from W&B; unused" },
    { "entity", &form_label, .help = "from W&B; with `wandb`, tasks get it as `WANDB_ENTITY`" },
    { "project", &form_label, .help = "and this as `WANDB_PROJECT`" },
    { "controller", &form_label, .help = "from W&B; unused" },
    { "apiVersion", &form_label, .help = "from W&B; unused" },
    { "kind", &form_choice, "from W&B; unused", .choices = kinds },
    { "metric.impute", &form_label, .help = "from W&B; unused" },
    { "metric.impute_while_running", &form_label, .help = "from W&B; unused" },
    { "$schema", &form_label, .help = "for editors; unused" },

    { "metrics", .help = "name one `metric`; the others are recorded all the same" },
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
    return key->offset || key->form == &form_section || key->form == &form_profiles;
}

bool keys_needs_profile(const struct key *key)
{
    return key->scope == SCOPE_PROFILE || key->scope == SCOPE_CLUSTER;
}
