//! Turns a kubeconfig into a client's settings, as kubectl does.

use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};
use mooring_syntax::proxy;

/// A cluster's own `proxy-url` always applies. Without one, the environment decides.
pub async fn load(file: Kubeconfig, context: Option<String>) -> Result<Config, KubeconfigError> {
    let own_proxy = own_proxy(&file, context.as_ref().or(file.current_context.as_ref()));
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    let mut config = Config::from_custom_kubeconfig(file, &options).await?;
    let server = &config.cluster_url;
    let proxy =
        own_proxy.or_else(|| proxy::for_server(server.host()?, server.port_u16().unwrap_or(443)));
    config.proxy_url =
        proxy.map(|url| url.parse()).transpose().map_err(KubeconfigError::ParseProxyUrl)?;
    Ok(config)
}

fn own_proxy(file: &Kubeconfig, context: Option<&String>) -> Option<String> {
    let context = file.contexts.iter().find(|it| Some(&it.name) == context)?.context.as_ref()?;
    let cluster = file.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()?;
    cluster.proxy_url.clone().filter(|url| !url.is_empty())
}
