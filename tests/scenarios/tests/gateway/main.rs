//! vcenter-gateway and `mooring` against the simulated vCenter, with no Kubernetes.

mod check;
mod client;
mod clones;
mod commands;
mod connections;
mod destroys;
mod hostile;
mod inventory;
mod languages;
mod libraries;
mod life_cycle;
mod limits;
mod locators;
mod lookups;
mod modules;
mod operations;
mod placement;
mod plain_text;
mod power;
mod prerequisites;
mod programs;
mod real_vcenter;
mod replicas;
mod security;
mod storage;
mod watches;

fn main() -> anyhow::Result<std::process::ExitCode> {
    let mut all = mooring_lab::scenarios![
        hostile::replies_that_stall_are_bounded_in_sum_and_spare_another_vcenter,
        hostile::pages_without_end_are_cut_off,
        hostile::a_vcenter_that_never_pauses_is_paced,
        hostile::a_vcenter_that_asks_for_a_pause_gets_it,
        hostile::a_fault_is_masked_and_clipped,
        hostile::a_name_cannot_steer_a_terminal,
        libraries::a_vm_template_item_is_cloned_with_no_import,
        libraries::a_burst_through_two_replicas_imports_each_version_once,
        libraries::a_subscribed_item_is_fetched_first,
        libraries::an_import_outlives_its_gateway_at_every_step,
        libraries::a_copy_that_broke_off_is_never_cloned,
        libraries::mooring_lists_imports_and_removes_only_those,
        libraries::a_vcenter_that_has_only_the_older_api_imports_too,
        locators::whatever_the_finder_resolves_leads_to_the_same_object,
        locators::the_forms_that_installers_write_are_found,
        real_vcenter::a_policy_with_data_services_is_applied_after_the_clone,
        real_vcenter::an_orphaned_vm_is_a_doubt_only_if_it_could_be_the_one,
        real_vcenter::a_question_is_shown_and_a_destroy_cancels_it,
        real_vcenter::tasks_are_followed_with_no_notice_of_the_recent_ones,
        real_vcenter::a_path_that_is_gone_is_not_an_object_that_is_gone,
        inventory::resources_are_listed_and_watched,
        inventory::vms_are_filtered_and_show_what_a_backup_tool_needs,
        inventory::roles_bound_operations_events_and_screens,
        inventory::lack_of_room_has_a_reason_and_figures,
        check::check_reads_the_variables_of_the_templates,
        check::check_lists_all_that_is_missing,
        check::check_asks_of_a_role_only_what_is_needed,
        check::the_printed_command_creates_the_role,
        check::check_takes_a_scratch_vm_through_its_life_and_leaves_none,
        check::a_scratch_vm_tries_a_library_and_a_policy_if_asked,
        life_cycle::each_step_shows_as_soon_as_it_has_succeeded,
        life_cycle::new_metadata_shows_even_if_the_watch_does_not_report_it,
        life_cycle::what_is_done_already_is_not_done_again,
        life_cycle::a_first_attempt_needs_no_search_and_still_makes_one_vm,
        life_cycle::a_burst_costs_at_most_twelve_calls_a_machine,
        lookups::a_present_vm_is_found_by_any_identity_with_no_call,
        lookups::a_destroy_by_someone_else_is_known_even_to_a_new_replica,
        lookups::an_unregistered_vm_is_doubted_until_it_returns,
        lookups::a_vm_that_leaves_with_a_migration_is_doubted,
        lookups::a_host_that_is_gone_or_disconnected_is_a_doubt,
        lookups::a_hidden_vm_is_never_absent,
        lookups::trouble_is_unknown_with_its_cause,
        lookups::a_mistyped_folder_blocks_only_a_vm_that_existed,
        lookups::a_copy_is_never_taken_for_the_original,
        lookups::a_shared_address_names_the_other_vm,
        lookups::a_list_comes_in_pages,
        clones::every_form_of_locator_gives_the_same_plan,
        clones::a_bad_locator_is_refused_with_its_field_and_value,
        clones::a_full_clone_has_what_was_asked_for,
        clones::a_linked_clone_names_its_snapshot_and_warns_of_what_it_ignores,
        clones::a_request_that_cannot_work_is_refused_before_anything_is_sent,
        clones::a_refusal_by_vcenter_names_the_datastore_or_the_privilege,
        clones::a_source_that_another_product_manages_is_refused,
        clones::a_repeat_succeeds_even_when_the_template_is_gone,
        storage::clones_are_dealt_by_free_space_among_datastores_that_will_do,
        prerequisites::a_crash_after_any_step_leaves_each_done_once,
        prerequisites::a_vm_that_cannot_have_them_stays_off_and_a_running_one_is_not_changed,
        placement::a_check_names_the_first_thing_that_is_wrong,
        placement::a_group_loses_nobody_in_a_burst_or_to_another_writer,
        modules::every_call_about_a_module_can_be_repeated,
        modules::a_rest_login_is_always_ended_and_never_locks_the_account,
        operations::a_request_id_returns_the_earlier_operation,
        operations::one_change_is_in_flight_per_vm,
        operations::a_change_whose_reply_is_lost_finds_out_that_it_was_made,
        operations::a_request_that_may_not_have_arrived_has_an_unknown_outcome,
        operations::a_clone_that_outlives_its_gateway_is_pending_then_present,
        operations::a_wait_for_another_s_clone_can_be_cancelled,
        operations::a_clone_is_followed_across_a_renewed_session,
        operations::a_task_that_the_watch_never_reports_is_followed_to_its_end,
        operations::two_replicas_that_race_make_one_vm_and_both_succeed,
        operations::clones_queue_and_can_be_dropped_while_a_destroy_goes_ahead,
        power::a_guest_that_obeys_keeps_its_power,
        power::a_guest_that_ignores_the_request_is_cut_off_only_if_allowed,
        power::a_busy_vm_s_guest_is_asked_again_before_its_power_is_cut,
        power::a_guest_without_tools_is_not_waited_for,
        power::a_reset_asks_the_guest_while_it_can,
        power::a_vm_is_resized,
        power::a_pegged_cpu_is_diagnosed,
        destroys::a_foreign_disk_is_detached_and_its_file_survives,
        destroys::a_disk_that_the_caller_does_not_own_is_detached,
        destroys::nothing_is_destroyed_while_a_volume_cannot_be_detached,
        destroys::templates_and_running_vms_are_not_destroyed,
        destroys::a_destroy_that_nobody_renews_expires,
        clones::labels_are_written_by_a_clone_and_replaced_by_a_reconfiguration,
        destroys::the_last_look_before_a_destroy_is_at_vcenter_itself,
        connections::a_bundle_or_either_thumbprint_is_trusted,
        connections::an_untrusted_vcenter_is_sent_nothing,
        connections::a_wrong_password_is_tried_once_and_a_new_one_at_once,
        connections::a_refused_password_works_once_vcenter_accepts_it,
        connections::an_expired_session_is_renewed_once_for_everyone,
        connections::changes_made_during_a_restart_of_vcenter_are_seen,
        connections::another_vcenter_at_the_same_address_is_noticed,
        connections::an_old_vcenter_is_not_logged_in_to,
        connections::encryption_that_a_vcenter_lacks_is_refused,
        connections::a_vcenter_that_refuses_keyed_paths_still_shows_the_mark,
        connections::a_silent_vcenter_is_noticed_and_slows_no_other,
        connections::a_deleted_connection_logs_out_once_its_clone_has_ended,
        connections::disuse_and_shutdown_log_out,
        watches::a_snapshot_is_followed_by_changes,
        watches::a_watch_resumes_where_it_can_and_starts_over_where_not,
        watches::a_watch_ends_with_its_connection,
        programs::a_bad_flag_or_file_gives_one_line,
        programs::the_password_and_the_bundle_can_come_from_files,
        programs::grpcurl_needs_only_reflection,
        programs::a_clone_shows_in_metrics_and_in_one_trace,
        programs::mooring_lists_vms,
        programs::mooring_finds_a_vm_and_its_status_tells_the_answer,
        programs::mooring_says_which_flag_would_help,
        security::only_a_certificate_of_the_right_issuer_gets_in,
        security::certificates_and_their_issuer_change_with_no_restart,
        security::a_connection_ends_when_its_certificate_expires,
        security::a_role_and_a_list_of_connections_bound_a_client,
        security::an_operator_changes_and_copies_only_its_own_vms,
        security::clients_share_neither_request_ids_nor_operations,
        security::a_registered_connection_is_its_client_s_alone,
        security::a_password_goes_only_to_an_allowed_address_and_follows_no_redirect,
        security::every_change_and_refusal_is_audited_at_any_log_level,
        limits::calls_past_a_limit_are_refused_with_a_hint,
        limits::clones_at_their_limit_keep_no_destroy_out,
        limits::watches_and_registrations_are_limited_and_can_be_given_back,
        limits::a_watcher_that_stops_reading_starts_over_and_delays_nobody,
        limits::queued_requests_are_bounded_in_sum,
        limits::input_past_a_stated_limit_is_refused,
        limits::names_and_values_in_any_script_survive,
        replicas::killing_the_one_in_use_amid_fifty_clones_yields_fifty_vms,
        commands::a_vm_is_cloned_powered_and_destroyed,
        commands::watches_show_everyone_s_work_across_a_restart,
        commands::one_command_starts_a_gateway_from_govc_s_variables,
        commands::bash_completes_a_command,
        languages::python_looks_up_watches_and_clones,
        languages::go_looks_up_watches_and_clones,
        plain_text::a_client_sends_plain_text_beyond_loopback_only_if_told_to,
    ];
    let as_root =
        mooring_lab::scenarios![plain_text::another_local_user_can_do_nothing_until_named];
    all.extend(as_root.into_iter().map(|it| it.needing(plain_text::can_be_another_user)));
    mooring_lab::run(all)
}
