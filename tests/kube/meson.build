executable('kube-driver', 'driver.c', dependencies: platform)
