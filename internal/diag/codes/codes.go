// Package codes is the one table of the codes that errors and warnings carry.
// Scripts match them, so a code keeps its spelling and its meaning for good.
package codes

// Keep these sorted. The line above each is its text in docs/errors.md, which `make docs` writes.
const (
	// A new revision of your own patch no longer names advisories that the old one did.
	AdvisoriesDropped = "advisories_dropped"
	// A package has advisories that its chosen patch does not fix.
	AdvisoriesLeftOpen = "advisories_left_open"
	// The project already has this very patch, so none was made.
	AlreadyCreated = "already_created"
	// The package manager is already set to apply the patch.
	AlreadyNative = "already_native"
	// Every installed copy already has the patched files.
	AlreadyPatched = "already_patched"
	// The package is already vendored with this patch.
	AlreadyVendored = "already_vendored"
	// The crate is committed in a `cargo vendor` directory, where `apply` patches it.
	AlreadyVendoredInTree = "already_vendored_in_tree"
	// More than one transaction begins with the digits given.
	AmbiguousId = "ambiguous_id"
	// The patch service answered with an error.
	APIError = "api_error"
	// A package could not be patched.
	ApplyFailed = "apply_failed"
	// The published package could not be fetched, so the served archive is made from the installed copy.
	ArchiveFromInstall = "archive_from_install"
	// A patch is served without an archive, so it cannot be used in hosted mode.
	ArchiveUnavailable = "archive_unavailable"
	// No lockfile has a digest of the published archive, so the download was not checked.
	ArchiveUnverified = "archive_unverified"
	// A fix does not merge into the version that the project has, or the files that a conflict left are not finished.
	BackportConflict = "backport_conflict"
	// The diff of a backport was declined at the prompt.
	BackportDeclined = "backport_declined"
	// The command of `backport --test` did not fail before the patch and pass after it.
	BackportTestFailed = "backport_test_failed"
	// A backport is neither tested nor accepted, so VEX says under_investigation.
	BackportUnproved = "backport_unproved"
	// The patch service's answer is malformed, too large or incomplete.
	BadResponse = "bad_response"
	// Cargo may reuse its build of the unpatched crate until that is cleaned.
	CargoCleanNeeded = "cargo_clean_needed"
	// A crate denies warnings, so it is vendored as a directory source, for which cargo caps lints.
	CargoLintsCapped = "cargo_lints_capped"
	// A Cargo.toml has dependencies and no Cargo.lock to tell their versions.
	CargoLockMissing = "cargo_lock_missing"
	// A Cargo.toml no longer accepts the patched version that Cargo.lock has.
	CargoLockOutdated = "cargo_lock_outdated"
	// The patch changes the crate's `Cargo.toml`, so its locked dependencies may be out of date.
	CargoManifestPatched = "cargo_manifest_patched"
	// `cargo update` does not move a pinned crate; raising its requirement does.
	CargoUpdateKeepsPins = "cargo_update_keeps_pins"
	// The patched crate is in a vendor directory that no cargo setting selects.
	CargoVendorUnused = "cargo_vendor_unused"
	// The change is of a kind or a size that a patch cannot hold.
	ChangeUnsupported = "change_unsupported"
	// Files that no patch uses could not be deleted.
	CleanupFailed = "cleanup_failed"
	// The package is locked at a branch, which a pin would keep at one commit.
	ComposerBranchUnpinnable = "composer_branch_unpinnable"
	// A patch adds or removes a PHP file, and Composer's class map does not show that yet.
	ComposerClassMapStale = "composer_class_map_stale"
	// The first repository in `composer.json` does not repeat a pin, so `composer update` may drop it.
	ComposerPinUnguarded = "composer_pin_unguarded"
	// An installed file was not the published one, and the patched file replaced it.
	ContentMismatchOverwritten = "content_mismatch_overwritten"
	// Two installed copies of the release have different edits.
	CopiesDiffer = "copies_differ"
	// What is installed where the lockfile puts a release calls itself something else.
	CopyMisplaced = "copy_misplaced"
	// A bundled copy of the code, which no entry point loads, keeps the flaw after a backport.
	CopyNotPorted = "copy_not_ported"
	// A container build or a deploy step would install without the files that the patches need.
	DeployLeavesPatches = "deploy_leaves_patches"
	// The diff that is committed for review is missing, or is not what the own patch does.
	DiffDisagrees = "diff_disagrees"
	// The diff does not apply to the published package.
	DiffDoesNotApply = "diff_does_not_apply"
	// The diff that `show` printed has headers whose paths git takes from the top of a repository.
	DiffFromTop = "diff_from_top"
	// The file is not a unified diff, or is too large.
	DiffInvalid = "diff_invalid"
	// The diff's file cannot be read.
	DiffUnreadable = "diff_unreadable"
	// A directory could not be searched for installed packages.
	DirectoryUnsearched = "directory_unsearched"
	// Contents that patching or rolling back needs could not be downloaded.
	DownloadFailed = "download_failed"
	// A file keeps the change of an earlier revision of the patch.
	EarlierRevisionKept = "earlier_revision_kept"
	// No install hook applies the patch again, so it is not attested.
	EcosystemNotSetup = "ecosystem_not_setup"
	// A step that follows the main work of `scan` failed, for a cause that has no code of its own.
	Failed = "error"
	// A gem is patched in place, so `bundle pristine` or a fresh install undoes the patch.
	GemBundleInstallReverts = "gem_bundle_install_reverts"
	// The gem's specification cannot be made into the gemspec that a vendored gem needs.
	GemSpecInvalid = "gem_spec_invalid"
	// The installed gem's specification is missing.
	GemSpecMissing = "gem_spec_missing"
	// The gem's declaration cannot be edited safely, so it is not vendored.
	GemfileDeclarationNotEditable = "gemfile_declaration_not_editable"
	// The lockfile has no Gemfile beside it.
	GemfileMissing = "gemfile_missing"
	// Hosted mode could not pin a package, for a cause that has no code of its own.
	HostingFailed = "failed"
	// A file that the patch names is missing or cannot be read.
	FileNotFound = "file_not_found"
	// A file is over the limit of 256 MiB, and was not read.
	FileTooLarge = "file_too_large"
	// A diff changes files that the package is published without, such as tests.
	FilesPassedOver = "files_passed_over"
	// The file of `backport --findings` is not the JSON report of a known scanner.
	FindingsInvalid = "findings_invalid"
	// The package is your own source, linked or editable, and is left alone.
	FirstPartySource = "first_party_source"
	// `fix` could not mend a patch.
	FixFailed = "fix_failed"
	// The patch service, or a registry, refused access.
	Forbidden = "forbidden"
	// The package manager did not say where its global packages are.
	GlobalRootUnknown = "global_root_unknown"
	// GOWORK or -modfile makes the go command pass over the file that has the directive.
	GoDirectiveIgnored = "go_directive_ignored"
	// The module cache lacks a go.mod that decides which version the workspace selects.
	GoGraphIncomplete = "go_graph_incomplete"
	// `go mod verify` fails while a module is patched in the module cache.
	GoModVerifyFails = "go_mod_verify_fails"
	// A Go module's patched copy, or the `replace` that leads to it, is missing or has changed.
	GoRedirectDrift = "go_redirect_drift"
	// The build loads `vendor/`, which does not have the change yet.
	GoVendorOutOfDate = "go_vendor_out_of_date"
	// A file is neither the published one nor the patched one.
	HashMismatch = "hash_mismatch"
	// The pin hides a package from scanners that read the project. `sbom` still lists it.
	HiddenFromScanners = "hidden_from_scanners"
	// The history cannot be read.
	HistoryDamaged = "history_damaged"
	// The project takes the hook's package from a registry by a name that anyone could publish.
	HookDependencyBare = "hook_dependency_bare"
	// The hook's package is a dev dependency, so a production install will fail.
	HookDependencyDevOnly = "hook_dependency_dev_only"
	// The project does not depend on the package that its hook runs.
	HookDependencyMissing = "hook_dependency_missing"
	// A package that looks published gets an install hook, which would run for everyone who installs it.
	HookInLibrary = "hook_in_library"
	// The install hook passes when the patches are missing.
	HookLenient = "hook_lenient"
	// The lockfile does not have the hook's package yet.
	HookLockStale = "hook_lock_stale"
	// The install hook runs the reference client.
	HookRunsReferenceClient = "hook_runs_reference_client"
	// The file cannot take an install hook as it is.
	HookUnsupported = "hook_unsupported"
	// The package manager cannot install from a patch server.
	HostedUnsupported = "hosted_unsupported"
	// A package stays hosted, although the scan ran in another mode.
	HostedWiringRetained = "hosted_wiring_retained"
	// What is installed could not be read.
	InstallUnreadable = "install_unreadable"
	// A download does not have the digest that was expected.
	IntegrityMismatch = "integrity_mismatch"
	// The command was stopped by a signal.
	Interrupted = "interrupted"
	// The text given is not a CVE or GHSA id.
	InvalidAdvisory = "invalid_advisory"
	// The arguments or flags are wrong, or do not go together.
	InvalidArgs = "invalid_args"
	// `vendor` cannot read `.socket/manifest.json`.
	InvalidManifest = "invalid_manifest"
	// An address is not an http or https URL of the kind needed.
	InvalidURL = "invalid_url"
	// The text is not a patch's uuid.
	InvalidUUID = "invalid_uuid"
	// The journal is damaged, so an interrupted change cannot be recovered from it.
	JournalCorrupt = "journal_corrupt"
	// `vex --json` needs `--output` for the document.
	JSONRequiresOutput = "json_requires_output"
	// `serve` cannot listen on the address.
	ListenFailed = "listen_failed"
	// Your own patch cannot be hosted until a server has it.
	LocalPatch = "local_patch"
	// Cargo.lock has the version to vendor from two sources.
	LockedMultiSourceConflict = "locked_multi_source_conflict"
	// Cargo.lock does not have the version that the patch is for.
	LockedVersionMismatch = "locked_version_mismatch"
	// Another run holds the project's lock.
	LockHeld = "lock_held"
	// `.socket/apply.lock` cannot be opened or locked.
	LockIO = "lock_io"
	// What the lockfile had before the pin is not recorded.
	LockOriginalUnknown = "lock_original_unknown"
	// The project has a lockfile that socket-patch cannot read.
	LockUnread = "lock_unread"
	// `.socket/manifest.json`, or a record in it, is malformed.
	ManifestInvalid = "manifest_invalid"
	// The project has no manifest and no pinned patch.
	ManifestNotFound = "manifest_not_found"
	// `.socket/manifest.json` cannot be read.
	ManifestUnreadable = "manifest_unreadable"
	// One of our files has git's conflict markers.
	MergeConflict = "merge_conflict"
	// Contents that the patch needs are not in `.socket/`.
	MissingBlob = "missing_blob"
	// The mode asked for cannot take the package, and native mode can.
	NativeAvailable = "native_available"
	// A diff in `.socket/native/` is missing, or is not the one that was written.
	NativeDiffDamaged = "native_diff_damaged"
	// The gem has an extension to compile, which this mode does not do.
	NativeExtensionsUnsupported = "native_extensions_unsupported"
	// The patch makes a change that the package manager cannot apply exactly from a diff.
	NativeInexpressible = "native_inexpressible"
	// The lockfile has not taken in a native patch yet; one plain install does that.
	NativeInstallNeeded = "native_install_needed"
	// The package manager already applies a patch of your own to the package.
	NativeOwnPatch = "native_own_patch"
	// The ledger of native patches cannot be read.
	NativeStateUnreadable = "native_state_unreadable"
	// The project's package manager cannot be set to apply a patch to the package.
	NativeUnsupported = "native_unsupported"
	// Agent mode leaves native patches as they are, unless it has `--unpin`.
	NativeWiringRetained = "native_wiring_retained"
	// A server could not be reached, or the connection broke.
	NetworkError = "network_error"
	// No patch that names a vulnerability is in effect, so there is nothing to attest.
	NoApplicablePatches = "no_applicable_patches"
	// Nothing differs from the published package.
	NoChanges = "no_changes"
	// The patch changes no file; from `setup`, there is no file to put a hook in.
	NoFiles = "no_files"
	// Nothing was vendored, as a patch's contents are not in `.socket/` and cannot be downloaded.
	NoLocalSource = "no_local_source"
	// The project has no patch to attest.
	NoPatches = "no_patches"
	// `--recursive` found no project.
	NoProjects = "no_projects"
	// The patch service's address answers 404 to everything: the URL or the organization is wrong.
	NoService = "no_service"
	// The patch server gave no address for a patched archive.
	NoURL = "no_url"
	// An installed copy is not patched.
	NotApplied = "not_applied"
	// No patch or transaction has the name given.
	NotFound = "not_found"
	// A patch is not in effect when `fix` ends, or a command that was given `--fail-on-skip`.
	NotInEffect = "not_in_effect"
	// A lockfile does not lead to the patched package.
	NotPinned = "not_pinned"
	// The project has no patch of patch-package, pnpm or Bun.
	NothingToImport = "nothing_to_import"
	// The history has no change to undo.
	NothingToUndo = "nothing_to_undo"
	// npm is set to leave addresses out of its lockfile, so the next install erases the pins.
	NPMResolvedOmitted = "npm_resolved_omitted"
	// NuGet's shared cache holds a patched package, which other projects get too.
	NuGetCachePatched = "nuget_cache_patched"
	// A setting or a kind of project keeps NuGet from following a pin.
	NuGetPinIgnored = "nuget_pin_ignored"
	// The patched files are no longer those that the package's signature covers.
	NuGetSignedPackageTampered = "nuget_signed_package_tampered"
	// A pin's mapping keeps NuGet from using one of this machine's sources.
	NuGetSourceUnmapped = "nuget_source_unmapped"
	// A .NET project needs another version of the package, and a pin holds for every version.
	NuGetVersionConflict = "nuget_version_conflict"
	// Something has to be downloaded, and `--offline` forbids that.
	Offline = "offline"
	// `.socket/options.json` is damaged, or of a newer version.
	OptionsUnreadable = "options_unreadable"
	// The name given fits more than one of the project's packages.
	PackageAmbiguous = "package_ambiguous"
	// The project has no such package.
	PackageNotFound = "package_not_found"
	// The package has no installed copy.
	PackageNotInstalled = "package_not_installed"
	// The package does not come from a registry, so there is no published release to patch.
	PackageNotPublished = "package_not_published"
	// The project has dependencies, and neither a lockfile nor an install lists them.
	PackagesUnlisted = "packages_unlisted"
	// The project keeps its paid patch, as this run has no access to paid patches and the free one is no better.
	PaidPatchKept = "paid_patch_kept"
	// A backport cannot be checked, as the interpreter or compiler that parses its language did not run.
	ParserUnavailable = "parser_unavailable"
	// The new patch would lose a change made by the patch that the package has.
	PatchConflict = "patch_conflict"
	// An upgrade has left a patch behind that the new version needs, or may need.
	PatchLeftBehind = "patch_left_behind"
	// A patch file is passed over, because nothing applies it today.
	PatchNotImported = "patch_not_imported"
	// The release that a patch is for is no longer used, and no other version has its flawed bytes.
	PatchObsolete = "patch_obsolete"
	// After `import --switch`, the project still depends on the tool that applied the old patches.
	PatchToolUnused = "patch_tool_unused"
	// A patch file names another version than the installed one, for which it is imported.
	PatchVersionDiffers = "patch_version_differs"
	// The patch service is still building the patched archive.
	PendingBuild = "pending_build"
	// The project or a dependency asks for another version than the pin gives it.
	PinHoldsBack = "pin_holds_back"
	// Some way to install the project does not go by the pin, and pinning again would not help.
	PinIgnored = "pin_ignored"
	// The project no longer uses the release, and only its pin names it.
	PinLeftover = "pin_leftover"
	// A pin was taken out, because it held an upgrade back or no lockfile has its release.
	PinLifted = "pin_lifted"
	// The pin is written, but the package manager does not follow it yet.
	PinNotInEffect = "pin_not_in_effect"
	// The gem is built for one platform, and cannot be pinned.
	PlatformGemUnsupported = "platform_gem_unsupported"
	// pnpm's Plug'n'Play layout cannot be patched in place.
	PNPMPnPUnsupported = "pnpm_pnp_unsupported"
	// pnpm 9 and older keep the installed copy until they are made to reinstall.
	PNPMReinstallNeeded = "pnpm_reinstall_needed"
	// The product's identifier is not an IRI, which OpenVEX asks for.
	ProductNotIRI = "product_not_iri"
	// Nothing in the project names the product to attest.
	ProductUndetected = "product_undetected"
	// A file changed while the command ran, so nothing was written.
	ProjectChanged = "project_changed"
	// The repository has other projects, or directories, that the command did not read.
	ProjectsNotRead = "projects_not_read"
	// The Python package is no longer where it was found.
	PyPIDistNotFound = "pypi_dist_not_found"
	// The Python package is an editable install of your own source.
	PyPIEditableInstall = "pypi_editable_install"
	// The wheels are pinned by `find-links`, which `uv export` leaves out.
	PyPIExportLosesPin = "pypi_export_loses_pin"
	// A `pylock.toml` cannot be read.
	PyPILockUnparseable = "pypi_lock_unparseable"
	// A file may install Python packages, and socket-patch cannot read it.
	PyPILockUnread = "pypi_lock_unread"
	// The installed Python package has no `RECORD` to list its files.
	PyPIMissingRecord = "pypi_missing_record"
	// The installed Python package has no `WHEEL` file.
	PyPIMissingWheelMetadata = "pypi_missing_wheel_metadata"
	// The project has no Python lockfile or requirements file to pin in.
	PyPINoRequirements = "pypi_no_requirements"
	// The Python package has files outside `site-packages`, so no wheel can be made from it.
	PyPIOutOfTreeFiles = "pypi_out_of_tree_files"
	// Some of the project's Python requirements are neither locked nor installed, so they were not checked.
	PyPIPackagesUnlisted = "pypi_packages_unlisted"
	// The vendored file's name cannot stand in `pdm.lock`.
	PyPIPDMInvalidArtifact = "pypi_pdm_invalid_artifact"
	// `pdm.lock` does not have the release to vendor.
	PyPIPDMLockPackageMissing = "pypi_pdm_lock_package_missing"
	// `pdm.lock` cannot be read.
	PyPIPDMLockParseFailed = "pypi_pdm_lock_parse_failed"
	// `pdm.lock` was written with an unknown strategy.
	PyPIPDMLockStrategyUnsupported = "pypi_pdm_lock_strategy_unsupported"
	// `pdm.lock` has an unsupported version.
	PyPIPDMLockVersionUnsupported = "pypi_pdm_lock_version_unsupported"
	// The vendored wheel has no digest to write in `pdm.lock`.
	PyPIPDMMissingSHA256 = "pypi_pdm_missing_sha256"
	// The project has no `pdm.lock` yet.
	PyPIPDMNoLockfile = "pypi_pdm_no_lockfile"
	// `pdm.lock` takes the package from a source of your choice.
	PyPIPDMSourceAlreadyExists = "pypi_pdm_source_already_exists"
	// Something asks for another version of the Python package than the pinned one.
	PyPIPinHoldsBack = "pypi_pin_holds_back"
	// Nothing requires the Python package any more but the line that vendors it.
	PyPIPinUnused = "pypi_pin_unused"
	// The vendored file's name cannot stand in `Pipfile.lock`.
	PyPIPipenvInvalidArtifact = "pypi_pipenv_invalid_artifact"
	// `Pipfile.lock` does not have the release to vendor.
	PyPIPipenvLockPackageMissing = "pypi_pipenv_lock_package_missing"
	// `Pipfile.lock` cannot be read.
	PyPIPipenvLockParseFailed = "pypi_pipenv_lock_parse_failed"
	// The vendored wheel has no digest to write in `Pipfile.lock`.
	PyPIPipenvMissingSHA256 = "pypi_pipenv_missing_sha256"
	// The project has no `Pipfile.lock` yet.
	PyPIPipenvNoLockfile = "pypi_pipenv_no_lockfile"
	// `Pipfile.lock` takes the package from a source of your choice.
	PyPIPipenvSourceAlreadyExists = "pypi_pipenv_source_already_exists"
	// `Pipfile.lock` has an unsupported version.
	PyPIPipenvSpecUnsupported = "pypi_pipenv_spec_unsupported"
	// The vendored file's name cannot stand in `poetry.lock`.
	PyPIPoetryInvalidArtifact = "pypi_poetry_invalid_artifact"
	// `poetry.lock` does not have the release to vendor.
	PyPIPoetryLockPackageMissing = "pypi_poetry_lock_package_missing"
	// `poetry.lock` cannot be read.
	PyPIPoetryLockParseFailed = "pypi_poetry_lock_parse_failed"
	// `poetry.lock` has an unsupported version.
	PyPIPoetryLockVersionUnsupported = "pypi_poetry_lock_version_unsupported"
	// The vendored wheel has no digest to write in `poetry.lock`.
	PyPIPoetryMissingSHA256 = "pypi_poetry_missing_sha256"
	// The project has no `poetry.lock` yet.
	PyPIPoetryNoLockfile = "pypi_poetry_no_lockfile"
	// `poetry.lock` takes the package from a source of your choice.
	PyPIPoetrySourceAlreadyExists = "pypi_poetry_source_already_exists"
	// The project has a `pyproject.toml`, but no lockfile to pin in.
	PyPIPyprojectOnly = "pypi_pyproject_only"
	// The requirement does not name the patched version exactly.
	PyPIRequirementNotPinned = "pypi_requirement_not_pinned"
	// The vendored file's name cannot stand in a requirements file.
	PyPIRequirementsInvalidArtifact = "pypi_requirements_invalid_artifact"
	// A requirements file does not have the release to vendor.
	PyPIRequirementsLockPackageMissing = "pypi_requirements_lock_package_missing"
	// A requirements file cannot be read.
	PyPIRequirementsLockParseFailed = "pypi_requirements_lock_parse_failed"
	// The vendored wheel has no digest to write in a requirements file.
	PyPIRequirementsMissingSHA256 = "pypi_requirements_missing_sha256"
	// The requirement is in a file outside the project.
	PyPIRequirementsOutsideRoot = "pypi_requirements_outside_root"
	// A requirements file takes the package from a source of your choice.
	PyPIRequirementsSourceAlreadyExists = "pypi_requirements_source_already_exists"
	// The vendored file's name cannot stand in `uv.lock`.
	PyPIUVInvalidArtifact = "pypi_uv_invalid_artifact"
	// `uv.lock` has several entries for the package, and one wheel would replace them all.
	PyPIUVLockForkedPackage = "pypi_uv_lock_forked_package"
	// `uv.lock` does not have the release to vendor.
	PyPIUVLockPackageMissing = "pypi_uv_lock_package_missing"
	// `uv.lock` cannot be read.
	PyPIUVLockParseFailed = "pypi_uv_lock_parse_failed"
	// `uv.lock` has no `pyproject.toml` beside it.
	PyPIUVLockRootMissing = "pypi_uv_lock_root_missing"
	// `uv.lock` has an unsupported version.
	PyPIUVLockVersionUnsupported = "pypi_uv_lock_version_unsupported"
	// The vendored wheel has no digest to write in `uv.lock`.
	PyPIUVMissingSHA256 = "pypi_uv_missing_sha256"
	// The project has no `uv.lock` yet.
	PyPIUVNoLockfile = "pypi_uv_no_lockfile"
	// `uv.lock` takes the package from a source of your choice.
	PyPIUVSourceAlreadyExists = "pypi_uv_source_already_exists"
	// The tags of the installed Python package do not make a wheel's file name.
	PyPIWheelTagsUnrecoverable = "pypi_wheel_tags_unrecoverable"
	// The patch service asks for fewer requests.
	RateLimited = "rate_limited"
	// The patch's record could not be downloaded, or is for another package.
	RecordFetchFailed = "record_fetch_failed"
	// A patch is pinned, but the project has no record to check it against.
	RecordMissing = "record_missing"
	// Files were edited after an interrupted run, so recovery needs your decision.
	RecoveryConflict = "recovery_conflict"
	// An interrupted change has not been finished or undone yet.
	RecoveryPending = "recovery_pending"
	// The interrupted change was not made in this checkout by this user.
	RecoveryUntrusted = "recovery_untrusted"
	// A copy in bun.lock comes inside another package's archive, where no hosted pin reaches.
	RedirectBunBundledInstanceSkipped = "redirect_bun_bundled_instance_skipped"
	// bun.lock does not get the release from a registry, so it takes no hosted pin.
	RedirectBunEntryNotFound = "redirect_bun_entry_not_found"
	// An entry of bun.lock is a fork from a repository, URL or archive, and gets no hosted pin.
	RedirectBunForeignEntrySkipped = "redirect_bun_foreign_entry_skipped"
	// An entry of bun.lock is your own source, and gets no hosted pin.
	RedirectBunLinkEntrySkipped = "redirect_bun_link_entry_skipped"
	// Bun would stop applying your own patch to a hosted package.
	RedirectBunLockEntryUnsupported = "redirect_bun_lock_entry_unsupported"
	// `bun.lock` cannot be parsed.
	RedirectBunLockUnparseable = "redirect_bun_lock_unparseable"
	// `bun.lock` has a version in which no hosted pin can be written.
	RedirectBunLockUnsupported = "redirect_bun_lock_unsupported"
	// No hosted pin can be written in the binary `bun.lockb`.
	RedirectBunLockbUnsupported = "redirect_bun_lockb_unsupported"
	// The patch service gave no sha512, which a hosted pin in bun.lock needs.
	RedirectBunMissingSHA512 = "redirect_bun_missing_sha512"
	// The patch service gave a crate checksum that is not a SHA-256.
	RedirectCargoInvalidCksum = "redirect_cargo_invalid_cksum"
	// The patch service did not name a sparse index for the crate.
	RedirectCargoInvalidIndexURL = "redirect_cargo_invalid_index_url"
	// The patch has no uuid to name its registry by.
	RedirectCargoInvalidUUID = "redirect_cargo_invalid_uuid"
	// Cargo.lock has the version to host from two registries.
	RedirectCargoLockPkgAmbiguous = "redirect_cargo_lock_pkg_ambiguous"
	// Cargo.lock does not have the version to host.
	RedirectCargoLockPkgNotFound = "redirect_cargo_lock_pkg_not_found"
	// The patch service gave no checksum for the crate.
	RedirectCargoMissingCksum = "redirect_cargo_missing_cksum"
	// The patch service has no registry for the crate.
	RedirectCargoMissingOverride = "redirect_cargo_missing_override"
	// There is no Cargo.lock to write a hosted pin in.
	RedirectCargoNoLockfile = "redirect_cargo_no_lockfile"
	// The crate comes from a source or an override of your choice, so it is not hosted.
	RedirectCargoTOMLDepUnrewritable = "redirect_cargo_toml_dep_unrewritable"
	// A Cargo manifest, lockfile or configuration cannot be parsed.
	RedirectCargoUnparseable = "redirect_cargo_unparseable"
	// The patch service's address is not one that `composer.lock` can take.
	RedirectComposerInvalidURL = "redirect_composer_invalid_url"
	// `composer.lock` or `composer.json` cannot be read.
	RedirectComposerLockMalformed = "redirect_composer_lock_malformed"
	// The patch service gave no sha1, which `composer.lock` needs.
	RedirectComposerMissingSHA1 = "redirect_composer_missing_sha1"
	// The package is a metapackage, and has no files to pin.
	RedirectComposerNoDist = "redirect_composer_no_dist"
	// The package comes from your own path, repository or archive, and is not pinned.
	RedirectComposerOwnSource = "redirect_composer_own_source"
	// `composer.lock` does not have the package.
	RedirectComposerPkgNotFound = "redirect_composer_pkg_not_found"
	// `composer.lock` has another version than the patch is for.
	RedirectComposerVersionMismatch = "redirect_composer_version_mismatch"
	// The address of the patched gem's registry cannot go in a Gemfile.
	RedirectGemInvalidIndexURL = "redirect_gem_invalid_index_url"
	// The lockfile does not have the gem under one registry.
	RedirectGemLockWithoutSource = "redirect_gem_lock_without_source"
	// The patch service names no registry for the gem.
	RedirectGemMissingOverride = "redirect_gem_missing_override"
	// The patch service gave no SHA-256 digest for the gem.
	RedirectGemMissingSHA256 = "redirect_gem_missing_sha256"
	// The lockfile has the gem for particular platforms, so it is not hosted.
	RedirectGemPlatformUnsupported = "redirect_gem_platform_unsupported"
	// The gem comes from a source of your choice, so it is not hosted.
	RedirectGemSourceOption = "redirect_gem_source_option"
	// Bundler would reuse an unpatched gem that is installed or cached, in spite of the pin.
	RedirectGemStaleInstall = "redirect_gem_stale_install"
	// The gem's declaration cannot be edited safely, so it is not hosted.
	RedirectGemUnrecognizedDeclaration = "redirect_gem_unrecognized_declaration"
	// One of the two go.sum hashes of a hosted module is missing or malformed.
	RedirectGolangMissingIntegrity = "redirect_golang_missing_integrity"
	// The patch service did not give the path and the version of its Go module.
	RedirectGolangMissingModule = "redirect_golang_missing_module"
	// The project has no `go.mod` to pin in.
	RedirectGolangNoGoMod = "redirect_golang_no_go_mod"
	// There is no go.mod to write a hosted pin in.
	RedirectGolangNoLockfile = "redirect_golang_no_lockfile"
	// You replace the Go module yourself, so it is not hosted.
	RedirectGolangReplaceConflict = "redirect_golang_replace_conflict"
	// `go.mod`, `go.work` or `go.sum` cannot be parsed.
	RedirectGolangUnparseable = "redirect_golang_unparseable"
	// The path or the version of the patch service's Go module is malformed.
	RedirectGolangUnsafeCoords = "redirect_golang_unsafe_coords"
	// The patch service has no Go module for the patch.
	RedirectGolangUnsupported = "redirect_golang_unsupported"
	// The patch service named a Go module that is not this patch's.
	RedirectGolangUntrustedModulePath = "redirect_golang_untrusted_module_path"
	// The Go build selects another version, so this one is not hosted.
	RedirectGolangVersionMismatch = "redirect_golang_version_mismatch"
	// `.socket/vendor/redirect-state.json` cannot be read.
	RedirectLedgerCorrupt = "redirect_ledger_corrupt"
	// There is no lockfile to write a hosted pin in.
	RedirectNoLockfile = "redirect_no_lockfile"
	// npm 12 installs hosted patches only if `allow-remote` permits it.
	RedirectNPMAllowRemote = "redirect_npm_allow_remote"
	// A copy in package-lock.json comes inside another package's archive, where no hosted pin reaches.
	RedirectNPMBundledInstanceSkipped = "redirect_npm_bundled_instance_skipped"
	// package-lock.json does not get the release from a registry, so it takes no hosted pin.
	RedirectNPMEntryNotFound = "redirect_npm_entry_not_found"
	// An entry of package-lock.json is a fork from a repository, URL or archive, and gets no hosted pin.
	RedirectNPMForeignEntrySkipped = "redirect_npm_foreign_entry_skipped"
	// An entry of package-lock.json is your own source, and gets no hosted pin.
	RedirectNPMLinkEntrySkipped = "redirect_npm_link_entry_skipped"
	// npm's lockfile cannot be parsed.
	RedirectNPMLockUnparseable = "redirect_npm_lock_unparseable"
	// The lockfile has the format of npm 6, which ignores a pinned address.
	RedirectNPMLockfileV1 = "redirect_npm_lockfile_v1"
	// The patch service gave no sha512, which a hosted pin in package-lock.json needs.
	RedirectNPMMissingSHA512 = "redirect_npm_missing_sha512"
	// There is no JavaScript lockfile to write a hosted pin in.
	RedirectNPMNoLockfile = "redirect_npm_no_lockfile"
	// npm applies your own patch on top of the hosted one.
	RedirectNPMOwnPatchKept = "redirect_npm_own_patch_kept"
	// The patch service has no NuGet feed for the patch.
	RedirectNuGetMissingOverride = "redirect_nuget_missing_override"
	// The patch service gave no SHA-512 for the NuGet package.
	RedirectNuGetMissingSHA512 = "redirect_nuget_missing_sha512"
	// The project has only hosted patches, which keep nothing here to repair.
	RedirectOnlyProject = "redirect_only_project"
	// `pdm.lock` does not get the release from an index.
	RedirectPDMEntryNotFound = "redirect_pdm_entry_not_found"
	// The patch's address cannot stand in `pdm.lock`.
	RedirectPDMInvalidURL = "redirect_pdm_invalid_url"
	// The patch service gave no digest to write in `pdm.lock`.
	RedirectPDMMissingSHA256 = "redirect_pdm_missing_sha256"
	// The hosted pin in `pdm.lock` installs on some platforms only.
	RedirectPDMPlatformLocked = "redirect_pdm_platform_locked"
	// `Pipfile.lock` does not get the release from an index.
	RedirectPipenvEntryNotFound = "redirect_pipenv_entry_not_found"
	// The patch's address cannot stand in `Pipfile.lock`.
	RedirectPipenvInvalidURL = "redirect_pipenv_invalid_url"
	// The patch service gave no digest to write in `Pipfile.lock`.
	RedirectPipenvMissingSHA256 = "redirect_pipenv_missing_sha256"
	// The hosted pin in `Pipfile.lock` installs on some platforms only.
	RedirectPipenvPlatformLocked = "redirect_pipenv_platform_locked"
	// pnpm-lock.yaml does not get the release from a registry, so it takes no hosted pin.
	RedirectPNPMEntryNotFound = "redirect_pnpm_entry_not_found"
	// The entry in pnpm's lockfile is vendored, so it is not given a hosted pin.
	RedirectPNPMEntryVendored = "redirect_pnpm_entry_vendored"
	// An entry of pnpm-lock.yaml is a fork from a repository, URL or archive, and gets no hosted pin.
	RedirectPNPMForeignEntrySkipped = "redirect_pnpm_foreign_entry_skipped"
	// pnpm's lockfile is too old for a hosted pin.
	RedirectPNPMLegacyLockfile = "redirect_pnpm_legacy_lockfile"
	// An entry of pnpm-lock.yaml is your own source, and gets no hosted pin.
	RedirectPNPMLinkEntrySkipped = "redirect_pnpm_link_entry_skipped"
	// pnpm's lockfile or workspace file cannot be parsed.
	RedirectPNPMLockUnparseable = "redirect_pnpm_lock_unparseable"
	// pnpm's lockfile has a version in which no hosted pin can be written.
	RedirectPNPMLockUnsupported = "redirect_pnpm_lock_unsupported"
	// The patch service gave no sha512, which a hosted pin in pnpm-lock.yaml needs.
	RedirectPNPMMissingSHA512 = "redirect_pnpm_missing_sha512"
	// pnpm applies your own patch on top of the hosted one.
	RedirectPNPMOwnPatchKept = "redirect_pnpm_own_patch_kept"
	// pnpm 11 and later install hosted pins only with `trustLockfile`.
	RedirectPNPMTrustLockfile = "redirect_pnpm_trust_lockfile"
	// Each project of the pnpm workspace has its own lockfile, so none takes a hosted pin.
	RedirectPNPMWorkspaceLocksUnsupported = "redirect_pnpm_workspace_locks_unsupported"
	// `poetry.lock` does not get the release from an index.
	RedirectPoetryEntryNotFound = "redirect_poetry_entry_not_found"
	// The patch's address cannot stand in `poetry.lock`.
	RedirectPoetryInvalidURL = "redirect_poetry_invalid_url"
	// The patch service gave no digest to write in `poetry.lock`.
	RedirectPoetryMissingSHA256 = "redirect_poetry_missing_sha256"
	// The hosted pin in `poetry.lock` installs on some platforms only.
	RedirectPoetryPlatformLocked = "redirect_poetry_platform_locked"
	// Hosted mode ignores `--prune`.
	RedirectPruneIgnored = "redirect_prune_ignored"
	// There is no Python lockfile to write a hosted pin in.
	RedirectPyPINoLockfile = "redirect_pypi_no_lockfile"
	// A requirements file does not get the release from an index.
	RedirectRequirementsEntryNotFound = "redirect_requirements_entry_not_found"
	// The patch's address cannot stand in a requirements file.
	RedirectRequirementsInvalidURL = "redirect_requirements_invalid_url"
	// The patch service gave no digest to write in a requirements file.
	RedirectRequirementsMissingSHA256 = "redirect_requirements_missing_sha256"
	// The hosted pin in a requirements file installs on some platforms only.
	RedirectRequirementsPlatformLocked = "redirect_requirements_platform_locked"
	// Rush's `repo-state.json` may hold a hash of the lockfile as it was before the pins.
	RedirectRushRepoStateStale = "redirect_rush_repo_state_stale"
	// A package that was vendored is now hosted.
	RedirectTakeoverRevertedVendored = "redirect_takeover_reverted_vendored"
	// `uv.lock` does not get the release from an index.
	RedirectUVEntryNotFound = "redirect_uv_entry_not_found"
	// The patch's address cannot stand in `uv.lock`.
	RedirectUVInvalidURL = "redirect_uv_invalid_url"
	// The patch service gave no digest to write in `uv.lock`.
	RedirectUVMissingSHA256 = "redirect_uv_missing_sha256"
	// The hosted pin in `uv.lock` installs on some platforms only.
	RedirectUVPlatformLocked = "redirect_uv_platform_locked"
	// A package that is vendored would be hosted, if this were not a dry run.
	RedirectWouldRevertVendored = "redirect_would_revert_vendored"
	// Yarn's cache settings give checksums that a hosted pin cannot match.
	RedirectYarnBerryCacheUnsupported = "redirect_yarn_berry_cache_unsupported"
	// Yarn Berry's yarn.lock does not get the release from a registry, so it takes no hosted pin.
	RedirectYarnBerryEntryNotFound = "redirect_yarn_berry_entry_not_found"
	// An entry of Yarn Berry's yarn.lock is a fork from a repository, URL or archive, and gets no hosted pin.
	RedirectYarnBerryForeignEntrySkipped = "redirect_yarn_berry_foreign_entry_skipped"
	// An entry of Yarn Berry's yarn.lock is your own source, and gets no hosted pin.
	RedirectYarnBerryLinkEntrySkipped = "redirect_yarn_berry_link_entry_skipped"
	// The patch service gave no Yarn checksum for the package.
	RedirectYarnBerryMissingChecksum = "redirect_yarn_berry_missing_checksum"
	// Yarn gets the package through a protocol that a hosted pin cannot replace.
	RedirectYarnBerryUnsupportedProtocol = "redirect_yarn_berry_unsupported_protocol"
	// Yarn 1's yarn.lock does not get the release from a registry, so it takes no hosted pin.
	RedirectYarnClassicEntryNotFound = "redirect_yarn_classic_entry_not_found"
	// An entry of Yarn 1's yarn.lock is a fork from a repository, URL or archive, and gets no hosted pin.
	RedirectYarnClassicForeignEntrySkipped = "redirect_yarn_classic_foreign_entry_skipped"
	// An entry of Yarn 1's yarn.lock is your own source, and gets no hosted pin.
	RedirectYarnClassicLinkEntrySkipped = "redirect_yarn_classic_link_entry_skipped"
	// The patch service gave no sha512, which a hosted pin in Yarn 1's yarn.lock needs.
	RedirectYarnClassicMissingSHA512 = "redirect_yarn_classic_missing_sha512"
	// A registry wants credentials, or refused those that it was sent.
	RegistryRefused = "registry_refused"
	// The pin is gone, but the installed files stay patched until the next install.
	ReinstallNeeded = "reinstall_needed"
	// `repair` could not finish.
	RepairFailed = "repair_failed"
	// You replace the Go module yourself, so its patch would be ignored or would shadow yours.
	ReplaceConflict = "replace_conflict"
	// A pin could not be taken out.
	RevertFailed = "revert_failed"
	// The published files could not be put back.
	RollbackFailed = "rollback_failed"
	// `remove` found no installed copy to restore, and kept the original contents.
	RollbackNotInstalled = "rollback_not_installed"
	// socket-patch does not update itself.
	SelfUpdateUnsupported = "self_update_unsupported"
	// `serve` listens beyond this machine and asks for no token.
	ServeUnprotected = "serve_unprotected"
	// The release has an archive for each platform, and they cannot all be pinned.
	SeveralPlatforms = "several_platforms"
	// The copy is in a store that other projects share, and is left alone.
	SharedStore = "shared_store"
	// Publishing the project as a package would publish `.socket/` with it.
	StatePublished = "state_published"
	// A stored file was written by a newer socket-patch.
	StateTooNew = "state_too_new"
	// The agent-mode copy that vendoring replaced does not come back by itself.
	TakeoverNotRestored = "takeover_not_restored"
	// A server's certificate was not accepted, or the TLS handshake failed.
	TLSError = "tls_error"
	// The patch service refused the token.
	Unauthorized = "unauthorized"
	// Files have changed since the transaction, so nothing is undone.
	UndoConflict = "undo_conflict"
	// The transaction was not made in this checkout by this user.
	UndoUntrusted = "undo_untrusted"
	// A VEX statement is withheld, as another project has the release unpatched or could not be read.
	UnpatchedElsewhere = "unpatched_elsewhere"
	// A patch has a package name, version, uuid or file name that is not safe in a path.
	UnsafeCoordinates = "unsafe_coordinates"
	// The path leads through a link, so it is not written.
	UnsafePath = "unsafe_path"
	// The project could not be given a private copy of a shared package.
	UnshareFailed = "unshare_failed"
	// The ecosystem is not supported, or not by this command.
	UnsupportedEcosystem = "unsupported_ecosystem"
	// You override the crate yourself, with `[patch]`, `[replace]` or `paths`.
	UserAuthoredPatchEntry = "user_authored_patch_entry"
	// A vendored artifact has changed since it was made.
	VendorArtifactCorrupt = "vendor_artifact_corrupt"
	// git ignores a vendored artifact, so other checkouts cannot install.
	VendorArtifactIgnored = "vendor_artifact_ignored"
	// A vendored artifact is missing.
	VendorArtifactMissing = "vendor_artifact_missing"
	// No lockfile pins a vendored artifact.
	VendorArtifactOrphaned = "vendor_artifact_orphaned"
	// A vendored artifact could not be made anew.
	VendorArtifactRebuildFailed = "vendor_artifact_rebuild_failed"
	// A missing or changed artifact was made anew.
	VendorArtifactRebuilt = "vendor_artifact_rebuilt"
	// A vendored artifact cannot be read.
	VendorArtifactUnreadable = "vendor_artifact_unreadable"
	// There is nothing to rebuild a vendored artifact from.
	VendorArtifactUnrepairable = "vendor_artifact_unrepairable"
	// No vendored pin can be written in the binary `bun.lockb`.
	VendorBunLockbUnsupported = "vendor_bun_lockb_unsupported"
	// The package bundles its dependencies, which a vendored archive would leave out.
	VendorBundledDepsUnsupported = "vendor_bundled_deps_unsupported"
	// A copy comes inside another package's archive, where vendoring does not reach.
	VendorBundledInstanceSkipped = "vendor_bundled_instance_skipped"
	// A file was not the published one, and the artifact has the patched file in its place.
	VendorContentMismatchOverwritten = "vendor_content_mismatch_overwritten"
	// The patch changes the package's dependencies, and the lockfile now says so.
	VendorDepManifestRewritten = "vendor_dep_manifest_rewritten"
	// The patch changes the package's dependencies, and the lockfile keeps the old ones.
	VendorDepManifestStale = "vendor_dep_manifest_stale"
	// A rebuilt artifact has another digest than the lost one, so the lockfile changes too.
	VendorDigestChanged = "vendor_digest_changed"
	// A package stays hosted, because another could not be vendored with it.
	VendorEjectAborted = "vendor_eject_aborted"
	// The published package could not be downloaded.
	VendorFetchFailed = "vendor_fetch_failed"
	// The package is not installed, and no lockfile has a digest to check a download against.
	VendorFetchUnverifiable = "vendor_fetch_unverifiable"
	// The artifact is built from the published archive that the lockfile names.
	VendorFetchedMissing = "vendor_fetched_missing"
	// A lock entry is a fork from a repository, URL or archive, and is not vendored.
	VendorForeignEntrySkipped = "vendor_foreign_entry_skipped"
	// A vendored artifact does not match its patch, its record or its pin.
	VendorHashMismatch = "vendor_hash_mismatch"
	// The package manager does not check the hash of a vendored archive.
	VendorIntegrityUnverified = "vendor_integrity_unverified"
	// The files of a vendored directory have changed since it was made.
	VendorInventoryMismatch = "vendor_inventory_mismatch"
	// A lock entry is your own source, and is not vendored.
	VendorLinkEntrySkipped = "vendor_link_entry_skipped"
	// The lockfile's entry has changed since it was pinned, and is left as it is.
	VendorLockEntryDrifted = "vendor_lock_entry_drifted"
	// The lockfile has no entry for the release.
	VendorLockEntryNotFound = "vendor_lock_entry_not_found"
	// The lockfile gets the release from a source that cannot be pinned.
	VendorLockEntryNotRewritable = "vendor_lock_entry_not_rewritable"
	// The package manager would not follow a vendored pin of this entry.
	VendorLockEntryUnsupported = "vendor_lock_entry_unsupported"
	// The lockfile needs an install to be complete again.
	VendorLockIncomplete = "vendor_lock_incomplete"
	// The artifact is kept, because a file still names it in a place that was edited.
	VendorLockStillWiredRevertBlocked = "vendor_lock_still_wired_revert_blocked"
	// There is no lockfile to pin in.
	VendorLockfileMissing = "vendor_lockfile_missing"
	// The lockfile has an unsupported version.
	VendorLockfileVersionUnsupported = "vendor_lockfile_version_unsupported"
	// The archive to vendor has no sha512, which the lockfile needs.
	VendorMissingSHA512 = "vendor_missing_sha512"
	// Another lockfile of the project still gets the unpatched release.
	VendorMultipleLockfiles = "vendor_multiple_lockfiles"
	// A .NET project has no `packages.lock.json`, so a restore does not check the patched package's hash.
	VendorNuGetNoLockfile = "vendor_nuget_no_lockfile"
	// An artifact that no lockfile pins was deleted.
	VendorOrphanRemoved = "vendor_orphan_removed"
	// An override or resolution of your own already decides where the package comes from.
	VendorOverrideConflict = "vendor_override_conflict"
	// The package manager applies your own patch on top of the vendored one.
	VendorOwnPatchKept = "vendor_own_patch_kept"
	// An artifact is recorded outside its own directory.
	VendorPathUnsafe = "vendor_path_unsafe"
	// The vendored wheel is for one platform, and the lockfile now offers no other.
	VendorPlatformLocked = "vendor_platform_locked"
	// The artifact comes from the patch service.
	VendorPrebuiltDownloaded = "vendor_prebuilt_downloaded"
	// The patch service's artifact does not have the digest that was promised.
	VendorPrebuiltIntegrityMismatch = "vendor_prebuilt_integrity_mismatch"
	// The patch service is still building the artifact, so it is built here.
	VendorPrebuiltPending = "vendor_prebuilt_pending"
	// The patch service has no usable artifact for the patch.
	VendorPrebuiltUnavailable = "vendor_prebuilt_unavailable"
	// A package whose patch has left the manifest is no longer vendored.
	VendorReconciled = "vendor_reconciled"
	// You replace the Go module yourself, so it is not vendored.
	VendorReplaceConflict = "vendor_replace_conflict"
	// A vendored pin could not be taken out.
	VendorRevertFailed = "vendor_revert_failed"
	// A vendored pin was taken out.
	VendorReverted = "vendor_reverted"
	// Rush cannot install from a vendored path.
	VendorRushUnsupported = "vendor_rush_unsupported"
	// `--vendor-source service` needs the network, and `--offline` forbids it.
	VendorServiceOfflineConflict = "vendor_service_offline_conflict"
	// The artifact of a patch that was replaced is deleted.
	VendorStaleArtifactRemoved = "vendor_stale_artifact_removed"
	// The patch has left the manifest, but the package stays vendored.
	VendorStateRetained = "vendor_state_retained"
	// `.socket/vendor/state.json` cannot be read.
	VendorStateUnreadable = "vendor_state_unreadable"
	// A pin takes the place of an agent-mode copy.
	VendorTakeover = "vendor_takeover"
	// A package that was hosted is now vendored.
	VendorTakeoverRevertedRedirect = "vendor_takeover_reverted_redirect"
	// Packages of this ecosystem cannot be vendored.
	VendorUnsupportedEcosystem = "vendor_unsupported_ecosystem"
	// `pnpm update` kept a vendored release, and wrote its path into `package.json`.
	VendorUpdateSkipped = "vendor_update_skipped"
	// The package is vendored with another patch than the manifest has.
	VendorUUIDMismatch = "vendor_uuid_mismatch"
	// The Go build selects another version, so this one is not vendored.
	VendorVersionMismatch = "vendor_version_mismatch"
	// What the lockfile had before the package was vendored is lost.
	VendorWiringUnknown = "vendor_wiring_unknown"
	// Each project of the pnpm workspace has its own lockfile, so nothing is vendored.
	VendorWorkspaceLocksUnsupported = "vendor_workspace_locks_unsupported"
	// The package is a member of the workspace, and is not vendored.
	VendorWorkspaceMember = "vendor_workspace_member"
	// A vendored pin would be taken out, if this were not a dry run.
	VendorWouldRevert = "vendor_would_revert"
	// Yarn's cache settings give checksums that a vendored pin cannot match.
	VendorYarnBerryCacheUnsupported = "vendor_yarn_berry_cache_unsupported"
	// The `package.json` that Yarn's resolutions go in cannot be read.
	VendorYarnBerryManifestUnreadable = "vendor_yarn_berry_manifest_unreadable"
	// A package stays vendored, although the scan ran in another mode.
	VendoredOwnershipRetained = "vendored_ownership_retained"
	// The Go build does not select the version that the patch is for.
	VersionMismatch = "version_mismatch"
	// The OpenVEX document could not be made.
	VEXFailed = "vex_failed"
	// A patch is not shown to be in effect, and is left out of the document.
	VEXUnverified = "vex_unverified"
	// pip cannot find a published wheel of the release.
	WheelNotFound = "wheel_not_found"
	// The output file cannot be written.
	WriteFailed = "write_failed"
	// Yarn 2 or later would convert this lockfile and drop its vendored pins.
	YarnClassicBerryMigrationRisk = "yarn_classic_berry_migration_risk"
	// Yarn's Plug'n'Play layout cannot be patched in place.
	YarnPnPUnsupported = "yarn_pnp_unsupported"
)
