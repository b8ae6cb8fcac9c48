.PHONY: coverage

coverage: ## Run the tests and scenarios under gcov, and report on the lines of core/.
	@rm -f $(call find_files,$(BUILD)/coverage,*.gcda)
	@$(MAKE) BUILD=$(BUILD)/coverage CC=gcc CFLAGS='-O0 --coverage' test
	@scripts/coverage $(BUILD)/coverage core
