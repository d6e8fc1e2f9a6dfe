# MNIST, by Yann LeCun and Corinna Cortes, from NIST's data; CC BY-SA 3.0.

MNIST_URL ?= https://ossci-datasets.s3.amazonaws.com/mnist
MNIST_DIR ?= data/mnist
MNIST_SUMS ?= scripts/mnist.sha256

.PHONY: mnist
mnist: ## download MNIST into data/mnist and verify it; MNIST_URL= names a mirror
	@scripts/mnist.sh $(call as_typed,MNIST_URL) $(call as_typed,MNIST_DIR) $(call as_typed,MNIST_SUMS)
