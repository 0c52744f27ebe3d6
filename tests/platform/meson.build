executable('drover-sandbox', cli_main, 'sandbox.c', dependencies: cli)
